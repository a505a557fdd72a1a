#include "driver/launcher/precompiled_header.hpp"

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

// The compile with `file` as its forced include, in place of the header's text.
std::optional<SplitCompile> including(const fs::path& file, const fs::path& header, SplitCompile compile) {
  const auto text = std::ranges::find_if(compile.preprocessing, [&](const std::string& word) {
    return !word.starts_with('-') && fs::path(word).filename() == header.stem();
  });
  if (text == compile.preprocessing.end()) return std::nullopt;
  *text = file;
  return compile;
}

}  // namespace

PrecompiledHeader PrecompiledHeader::used_by(const Strings& command) {
  const auto flag = std::ranges::find(command, "-include-pch");
  return PrecompiledHeader(command.end() - flag > 2 && flag[1] == "-Xclang" ? flag[2] : "");
}

void PrecompiledHeader::describe(const std::string& key, const Strings& command) const {
  forget_description();
  append_file(description(), key + '\0' + join(command, {"\0", 1}));
}

std::string PrecompiledHeader::key() const {
  const std::string text = read_if_exists(description());
  return text.substr(0, text.find('\0'));
}

void PrecompiledHeader::defer() const {
  fs::remove(file_);
  append_file(file_, "");
}

void PrecompiledHeader::complete(JobSlot& slot) const {
  if (!is_file(file_) || fs::file_size(file_) > 0 || !is_file(description())) return;
  const std::string text = read_file(description());
  const Descriptor turn = slot.wait_for_turn(description(), 0);
  if (fs::file_size(file_) > 0) return;

  const auto words = split(text, '\0');
  Strings command(words.begin() + 1, words.end());
  const fs::path made = file_.string() + ".made";
  append(command, {"-o", made});
  if (const Captured result = capture(command); result.status != 0) {
    fmt::print(stderr, "{}", result.messages);
    return;
  }
  // Keep the old time, or Ninja would compile all users of the header again.
  fs::last_write_time(made, fs::last_write_time(file_));
  fs::rename(made, file_);
}

void PrecompiledHeader::record_macros(const SplitCompile& maker) const {
  for (const auto& file : {macros(), once_only(), prerequisites()}) fs::remove(file);
  const std::string depfile = read_file(maker.depfile);
  Strings skipped;
  for (const auto& file : parse_depfile(depfile)) {
    const SecondInclude second = second_include_of(read_file(file));
    // A semicolon would end the name in -remap-file.
    if (second == SecondInclude::unknown || contains(file, ";")) return;
    if (second == SecondInclude::is_skipped) skipped.push_back(file);
  }
  const auto bare = including("/dev/null", file_, maker);
  if (!bare) return;
  const Captured before = capture(bare->macros_command());
  const Captured after = capture(maker.macros_command());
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

std::optional<Captured> PrecompiledHeader::preprocess(const SplitCompile& user, Strings& read) const {
  auto shortened = !file_.empty() && is_file(macros()) ? including(macros(), file_, user) : std::nullopt;
  if (!shortened) return std::nullopt;
  const std::string skipped = read_file(once_only());
  for (const std::string_view file : split_lines(skipped))
    append(shortened->preprocessing, {"-Xclang", "-remap-file", "-Xclang", fmt::format("{};/dev/null", file)});
  Captured text = capture(shortened->preprocess_command());
  if (text.status != 0) return std::nullopt;

  const std::string depfile = read_file(user.depfile);
  read = parse_depfile(depfile);
  std::erase(read, macros().string());
  fs::remove(user.depfile);
  append_file(user.depfile, fmt::format("{} \\\n{}", trim(depfile), read_file(prerequisites())));
  return text;
}

}  // namespace pgo
