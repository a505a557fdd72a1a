#include "stages/build/profile_fit.hpp"

#include <algorithm>
#include <cctype>

#include "driver/engine/work_dir.hpp"
#include "driver/formats/fdata.hpp"
#include "driver/formats/function_list.hpp"

namespace pgo {
namespace {

// Macros and system headers hide many names, so only a share near zero proves anything.
constexpr double least_mentioned_share = 0.02;

void for_each_identifier(std::string_view text, const std::function<void(std::string_view)>& visit) {
  size_t start = 0;
  for (size_t i = 0; i <= text.size(); ++i) {
    if (i < text.size() && (std::isalnum(static_cast<unsigned char>(text[i])) != 0 || text[i] == '_')) continue;
    if (i > start) visit(text.substr(start, i - start));
    start = i + 1;
  }
}

}  // namespace

Staleness measure_fit(const ProfileCounts& profile, const std::vector<cmake::CompileCommand>& commands) {
  TextMap<bool> compiled;
  for (const auto& function : profile) compiled[function_list_entry(function.name, function.hash)] = false;
  size_t lists = 0;
  for (const auto& command : commands) {
    const fs::path list = function_list_of(command.object);
    if (!is_file(command.object) || !is_file(list)) continue;
    ++lists;
    for_each_line(list, [&](std::string_view line) {
      if (const auto entry = compiled.find(line); entry != compiled.end()) entry->second = true;
    });
  }
  if (lists == 0) {
    fail(codes::flags_not_applied, "the driver's compiler launcher never ran, so nothing shows that the profile was used",
         "The project replaces CMake's compile rule. Turn that off through project.defines.");
  }
  Staleness staleness;
  for (const auto& function : profile) staleness.add(function, compiled[function_list_entry(function.name, function.hash)]);
  return staleness;
}

bool is_of_another_program(const ProfileCounts& profile, const std::vector<cmake::CompileCommand>& commands, const fs::path& source) {
  std::set<std::string, std::less<>> unseen;
  for (const auto& function : profile) {
    const std::string name = source_identifier(function.name);
    if (name != "main" && !name.starts_with('_') && !name.starts_with("operator") && !name.empty()) unseen.insert(name);
  }
  const auto all = static_cast<double>(unseen.size());
  const auto mentions_enough = [&](const fs::path& file) {
    for_each_identifier(is_file(file) ? read_file(file) : "", [&](std::string_view word) {
      if (const auto name = unseen.find(word); name != unseen.end()) unseen.erase(name);
    });
    return all - static_cast<double>(unseen.size()) >= all * least_mentioned_share;
  };
  for (const auto& command : commands) {
    if (mentions_enough(command.source)) return false;
  }
  static const Strings header_endings{".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".ipp"};
  return std::ranges::none_of(files_below(source, WorkDir::is_one), [&](const fs::path& file) {
    return has(header_endings, file.extension().string()) && mentions_enough(file);
  });
}

}  // namespace pgo
