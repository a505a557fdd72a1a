#include "driver/compiler/file_exclusions.hpp"

#include <fnmatch.h>

namespace pgo {
namespace {

void erase_flags(Strings& command, const Strings& prefixes) {
  std::erase_if(command, [&](const std::string& word) {
    return std::ranges::any_of(prefixes, [&](const std::string& prefix) { return word.starts_with(prefix); });
  });
}

}  // namespace

void Treatment::apply_to(Strings& compile_command) const {
  if (without_lto || is_build_tool)
    erase_flags(compile_command,
                {"-flto", "-ffat-lto-objects", "-fwhole-program-vtables", "-fvirtual-function-elimination"});
  if (without_profile || is_build_tool) {
    erase_flags(compile_command, {"-fprofile-use", "-fprofile-sample-use", "-fprofile-generate",
                                  "-fcs-profile-generate", "-fprofile-instr-generate"});
  }
  if (pass_limit) append(compile_command, {"-mllvm", fmt::format("-opt-bisect-limit={}", *pass_limit)});
  // Flags that only refine the erased ones are now unused, and that warning would fail a project's -Werror.
  if (without_lto || without_profile || is_build_tool) compile_command.emplace_back("-Qunused-arguments");
}

void FileExclusions::Patterns::add(const std::string& pattern) {
  const std::string normal = fs::path(pattern).lexically_normal();
  all_.insert(normal);
  if (normal.find_first_of("*?") != std::string::npos || normal.ends_with('/')) with_wildcards_.push_back(normal);
}

Strings FileExclusions::Patterns::matching(const Strings& names) const {
  Strings found;
  for (const auto& name : names) {
    if (all_.contains(name)) found.push_back(name);
    for (const auto& pattern : with_wildcards_) {
      const std::string glob = pattern.ends_with('/') ? pattern + "*" : replace_all(pattern, "**/", "*");
      if (fnmatch(glob.c_str(), name.c_str(), 0) == 0) found.push_back(pattern);
    }
  }
  return found;
}

FileExclusions::FileExclusions(const Exclusions& exclusions, const fs::path& source, const fs::path& build)
    : source_(source), build_(build), pass_limit_(exclusions.passes) {
  for (const auto& pattern : exclusions.lto) lto_.add(pattern);
  for (const auto& pattern : exclusions.profile) profile_.add(pattern);
  for (const auto& pattern : exclusions.pass_files) passes_.add(pattern);
  for (const auto& pattern : exclusions.build_tools) build_tools_.add(pattern);
}

FileExclusions FileExclusions::load(const fs::path& file) {
  FileExclusions rules;
  if (!is_file(file)) return rules;
  for_each_line(file, [&](std::string_view line) {
    const std::string_view key = line.substr(0, line.find(' '));
    const std::string value(line.substr(std::min(line.size(), key.size() + 1)));
    if (key == "source") rules.source_ = value;
    if (key == "build") rules.build_ = value;
    if (key == "limit") rules.pass_limit_ = parse_integer<uint64_t>(value).value_or(0);
    if (key == "lto") rules.lto_.add(value);
    if (key == "profile") rules.profile_.add(value);
    if (key == "passes") rules.passes_.add(value);
    if (key == "tool") rules.build_tools_.add(value);
  });
  return rules;
}

std::string FileExclusions::to_text() const {
  std::string text;
  for (const auto& [key, patterns] :
       {std::pair{"lto", &lto_}, {"profile", &profile_}, {"passes", &passes_}, {"tool", &build_tools_}}) {
    for (const auto& pattern : patterns->all()) text += fmt::format("{} {}\n", key, pattern);
  }

  return fmt::format("source {}\nbuild {}\nlimit {}\n{}", source_.string(), build_.string(), pass_limit_, text);
}

std::string FileExclusions::name_of(const fs::path& file) const {
  const fs::path whole = resolve(build_, file);
  return whole.lexically_relative(is_within(whole, build_) && !is_within(source_, build_) ? build_ : source_);
}

Strings FileExclusions::names_of(const fs::path& file) const { return {name_of(file), resolve(build_, file)}; }

Treatment FileExclusions::treatment_of(const fs::path& file) const {
  if (build_.empty()) return {};
  const Strings names = names_of(file);
  return {.without_lto = !lto_.matching(names).empty(),
          .without_profile = !profile_.matching(names).empty(),
          .pass_limit = passes_.matching(names).empty() ? std::nullopt : std::optional(pass_limit_),
          .is_build_tool = !build_tools_.matching(names).empty()};
}

Strings FileExclusions::unmatched(const Paths& files) const {
  Strings result;
  for (const Patterns* patterns : {&lto_, &profile_, &passes_}) {
    std::set<std::string> left = patterns->all();
    for (size_t i = 0; i < files.size() && !left.empty(); ++i) {
      for (const auto& pattern : patterns->matching(names_of(files[i]))) left.erase(pattern);
    }
    result.insert(result.end(), left.begin(), left.end());
  }
  return result;
}

}  // namespace pgo
