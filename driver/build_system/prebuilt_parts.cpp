#include "driver/build_system/prebuilt_parts.hpp"

#include <algorithm>

#include "driver/tools/log_excerpt.hpp"
#include "driver/util/machine.hpp"
#include "driver/util/pattern.hpp"

namespace pgo {
namespace {

// "libfoo" for libfoo.a and libfoo.so.1.
std::string stem_of(const fs::path& library) {
  const std::string name = library.filename();
  return name.substr(0, std::min(name.find(".so"), name.rfind('.')));
}

std::string text_of_build_files(const fs::path& base, const std::vector<SourceEntry>& entries) {
  std::string text;
  for (const auto& entry : entries) {
    const bool is_one =
        is_makefile(entry.name) || entry.name.ends_with("meson.build") || entry.name.ends_with("CMakeLists.txt");
    if (is_one && is_file(base / entry.name)) text += read_file(base / entry.name, mebibyte);
  }
  return text;
}

// Only such a line lets a build do without a file in silence. Any other may be the rule that makes it.
std::string tests_for_files_in(const std::string& text) {
  static const Pattern test(R"(\(wildcard |(test|\[) +(! +)?-[defr] |EXISTS )");
  std::string lines;
  for (const auto line : split_lines(text)) lines += test.is_in(line) ? fmt::format("{}\n", line) : "";
  return lines;
}

// With the command that came before a missing header, since only that names the directory.
std::string complaints_in(const fs::path& log) {
  const Strings lines = missing_files_in(log);
  return lines.empty() ? "" : join(concatenated({lines, log_lines_with(log, {" -I"}, 1000)}), "\n");
}

}  // namespace

Strings load_prebuilt_parts(const fs::path& list, const SourceTree& tree) {
  const Json kept = load_json(list);
  // A new rule may make one of them.
  const bool holds =
      !kept.is_null() && kept["build_files"].text() == hash_text(text_of_build_files(tree.base, tree.list()));
  return holds ? kept["names"].texts() : Strings{};
}

void save_prebuilt_parts(const fs::path& list, const SourceCopy& copy) {
  if (copy.tree().prebuilt.empty()) {
    fs::remove(list);
    return;
  }
  const std::string build_files = hash_text(text_of_build_files(copy.tree().base, copy.entries()));
  write_if_changed(list, Json::object({{"names", copy.tree().prebuilt}, {"build_files", build_files}}).dump());
}

Strings missing_prebuilt_parts(const SourceCopy& copy, const std::string& commands, const Findings& problems) {
  Strings missing = copy.left_out();
  // A build directory at the top is the user's own build of this very project.
  std::erase_if(missing, [&](const std::string& name) {
    const fs::path original = copy.tree().base / name;
    return fs::exists(copy.directory() / name) || (is_folder(original) && original.parent_path() == copy.tree().source);
  });
  if (missing.empty()) return {};

  // A build that failed before its link has not shown what it makes, so only what it has missed counts.
  const bool has_come_to_link =
      problems.empty() || !log_lines_with(problems[0].log, {"undefined reference", "undefined symbol"}).empty();
  const std::string text =
      has_come_to_link ? tests_for_files_in(commands + "\n" + text_of_build_files(copy.tree().base, copy.entries()))
                       : complaints_in(problems[0].log);
  const Paths made = copy.written_files();
  const auto is_needed = [&](const fs::path& name) {
    if (is_folder(copy.tree().base / name))
      return contains(text, (name.parent_path().filename() / name.filename()).string());
    const std::string stem = stem_of(name);
    const auto stands_for_it = [&](const fs::path& file) {
      const bool is_library = file.extension() == ".a" || contains(file.filename().string(), ".so");
      return is_library && stem_of(file) == stem;
    };
    const bool is_named = contains(text, name.filename().string()) ||
                          contains(text, (name.parent_path() / "*").string() + name.extension().string()) ||
                          (stem.starts_with("lib") && contains(text, "-l" + stem.substr(3)));
    return is_named && std::ranges::none_of(made, stands_for_it);
  };
  std::erase_if(missing, [&](const std::string& name) { return !is_needed(name); });
  return missing;
}

}  // namespace pgo
