#include "driver/launcher/header_macros.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace pgo {
namespace {

using Directive = std::vector<std::string_view>;

std::vector<Directive> directives_in(std::string_view text) {
  std::vector<Directive> directives;
  for (const std::string_view line : split_lines(without_byte_order_mark(text))) {
    if (trim(line).starts_with('#')) directives.push_back(split_words(trim(line).substr(1)));
  }
  return directives;
}

bool is_pragma_once(const Directive& words) {
  return words.size() >= 2 && words[0] == "pragma" && words[1].starts_with("once");
}

enum class SecondInclude : uint8_t { follows_macros, is_skipped, unknown };

SecondInclude second_include_of(std::string_view text) {
  if (!contains(text, "once") && !contains(text, "#import")) return SecondInclude::follows_macros;
  const std::vector<Directive> all = directives_in(text);
  if (!all.empty() && is_pragma_once(all[0])) return SecondInclude::is_skipped;
  const bool has_guard = all.size() > 2 && all[0].size() >= 2 && all[1].size() >= 2 && all[0][0] == "ifndef" &&
                         all[1][0] == "define" && all[0][1] == all[1][1];
  const bool may_be_once = std::ranges::any_of(all, is_pragma_once) || contains(text, "\"once\")");
  return contains(text, "#import") || (may_be_once && !has_guard) ? SecondInclude::unknown
                                                                  : SecondInclude::follows_macros;
}

std::set<std::string_view> macro_names_in(std::string_view definitions) {
  std::set<std::string_view> names;
  for (const Directive& words : directives_in(definitions)) {
    if (words.size() >= 2) names.insert(words[1].substr(0, words[1].find('(')));
  }
  return names;
}

}  // namespace

std::optional<SplitCompile> HeaderMacros::including(const fs::path& file) const {
  SplitCompile changed = compile_;
  const auto text = std::ranges::find_if(changed.preprocessing, [&](const std::string& word) {
    return !word.starts_with('-') && fs::path(word).filename() == fs::path(header_).stem();
  });
  if (text == changed.preprocessing.end()) return std::nullopt;
  *text = file;
  return changed;
}

void HeaderMacros::record() const {
  for (const auto& file : {macros(), once_only(), prerequisites()}) fs::remove(file);
  const std::string depfile = read_file(compile_.depfile);
  Strings skipped;
  for (const auto& file : parse_depfile(depfile)) {
    const SecondInclude second = second_include_of(read_file(file));
    // A semicolon would end the name in -remap-file.
    if (second == SecondInclude::unknown || contains(file, ";")) return;
    if (second == SecondInclude::is_skipped) skipped.push_back(file);
  }
  const auto bare = including("/dev/null");
  if (!bare) return;
  const Captured before = capture(bare->macros_command());
  const Captured after = capture(compile_.macros_command());
  if (before.status != 0 || after.status != 0) return;

  // In a system header, defining a macro again draws no warning.
  std::string text = "#pragma clang system_header\n" + after.output;
  const auto kept = macro_names_in(after.output);
  for (const std::string_view name : macro_names_in(before.output)) {
    if (!kept.contains(name)) text += fmt::format("#undef {}\n", name);
  }
  append_file(once_only(), join(skipped, "\n"));
  append_file(prerequisites(), depfile.substr(depfile.find(": ") + 1));
  append_file(macros(), text);
}

std::optional<Captured> HeaderMacros::preprocess() const {
  auto shortened = !header_.empty() && is_file(macros()) ? including(macros()) : std::nullopt;
  if (!shortened) return std::nullopt;
  const std::string skipped = read_file(once_only());
  for (const std::string_view file : split_lines(skipped))
    append(shortened->preprocessing, {"-Xclang", "-remap-file", "-Xclang", fmt::format("{};/dev/null", file)});
  Captured text = capture(shortened->preprocess_command());
  return text.status == 0 ? std::optional(std::move(text)) : std::nullopt;
}

void HeaderMacros::complete_depfile() const {
  const std::string own = read_file(compile_.depfile);
  fs::remove(compile_.depfile);
  append_file(compile_.depfile, fmt::format("{} \\\n{}", trim(own), read_file(prerequisites())));
}

}  // namespace pgo
