#include "driver/profile/fit.hpp"

#include <algorithm>
#include <cctype>

#include "driver/formats/counter_text.hpp"
#include "driver/formats/elf.hpp"
#include "driver/formats/fdata.hpp"
#include "driver/formats/function_list.hpp"
#include "driver/model/observations.hpp"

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

// The lines of the function lists that would show this function to be in the build.
Strings list_entries_for(const FunctionCount& function, const SourceMap& sources) {
  const auto mapped = sources.find(file_of_function(function.name));
  if (mapped == sources.end()) return {function_list_entry(function.name, function.hash)};
  Strings entries;
  for (const auto& file : mapped->second)
    entries.push_back(function_list_entry(file + function.name.substr(mapped->first.size()), function.hash));
  return entries;
}

}  // namespace

Fit measure_fit(const ProfileCounts& profile, ProfileKind kind, const SourceMap& sources,
                const CompileCommands& commands) {
  TextMap<bool> compiled;
  for (const auto& function : profile) {
    for (const auto& entry : list_entries_for(function, sources)) compiled[entry] = false;
    compiled[excluded_function_entry(function.name)] = false;
  }
  size_t lists = 0;
  for (const auto& command : commands) {
    const fs::path list = function_list_of(command.object);
    if (!is_file(list)) continue;
    ++lists;
    for_each_line(list, [&](std::string_view line) {
      if (const auto entry = compiled.find(line); entry != compiled.end()) entry->second = true;
    });
  }
  if (lists == 0) {
    fail(codes::flags_not_applied,
         "the driver's compiler launcher never ran, so nothing shows that the profile was used",
         "The project replaces CMake's compile rule. Turn that off through project.defines.");
  }
  const auto exists = [&](const FunctionCount& entry) {
    return std::ranges::any_of(list_entries_for(entry, sources), [&](const auto& line) { return compiled[line]; });
  };
  // Samples are by line. Where a sampled line has no code any more, the lines after it have moved too.
  TextMap<uint64_t> first_lost_line;
  for (const auto& entry : profile) {
    if (kind != ProfileKind::sample || exists(entry)) continue;
    uint64_t& line = first_lost_line.try_emplace(entry.name, entry.hash).first->second;
    line = std::min(line, entry.hash);
  }
  Staleness staleness;
  for (const auto& entry : profile) {
    if (compiled[excluded_function_entry(entry.name)] && !exists(entry)) continue;
    const auto lost = first_lost_line.find(entry.name);
    staleness.add(entry, exists(entry) && (lost == first_lost_line.end() || entry.hash < lost->second));
  }
  return staleness.fit();
}

double match_by_name(const ProfileCounts& profile, const std::set<std::string, std::less<>>& defined,
                     Staleness& staleness) {
  double matched = 0;
  for (const auto& function : profile) {
    const bool is_defined = defined.contains(bare_symbol(function.name));
    if (!function.name.ends_with("@PLT")) staleness.add(function, is_defined);
    if (is_defined) matched += static_cast<double>(function.count);
  }
  return matched;
}

Findings compare_architectures(const Profile& profile, const std::string& profile_stage, const Tree& build) {
  const std::string& recorded = profile.coverage.architecture;
  const std::string built = build.optimized().empty() ? "" : require_elf(build.optimized()[0].file).architecture;
  if (recorded.empty() || built.empty() || recorded == built) return {};
  return {note(codes::other_architecture,
               fmt::format("the profile from \"{}\" was recorded on {}, and this build is for {}", profile_stage,
                           recorded, built),
               "That works where both take the same paths through the source.")};
}

bool is_of_another_program(const ProfileCounts& profile, const CompileCommands& commands, const fs::path& source) {
  std::set<std::string, std::less<>> unseen;
  for (const auto& function : profile) {
    const std::string name = source_identifier(function.name);
    if (name != "main" && !function.name.starts_with('#') && !name.starts_with('_') && !name.starts_with("operator") &&
        !name.empty())
      unseen.insert(name);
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
  return std::ranges::none_of(files_below(source, is_work_directory),
                              [&](const fs::path& file) { return is_header(file) && mentions_enough(file); });
}

}  // namespace pgo
