#include "driver/build_system/wrapped/wanted_names.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "driver/build_system/ambient_inputs.hpp"
#include "driver/project/project_model.hpp"
#include "driver/util/pattern.hpp"

namespace pgo {
namespace {

// The patterns for file names in makefiles and scripts, as fnmatch takes them.
std::set<std::string> wildcards_in(std::string_view text) {
  static const Pattern variable(R"(\$[({]\w+[)}])");
  static const Pattern word(R"([\w.+@?\[\]-]*[*%?\[][\w.+@?*%\[\]-]*)");
  // A script's `case` is full of patterns such as *-* and [a-z]*, which would match any log.
  static const Pattern is_specific(R"(^[^[]*\w\w|\][^[]*\w\w[^\]]*$|\*\.[\w\[?])");
  static const Pattern takes_all(R"((wildcard|\bfor \w+ in|\bcat|\bls) +(\./)?\*(\.\*)? *[);>])");
  if (takes_all.is_in(text)) return {"*"};
  std::set<std::string> patterns;
  const std::string plain = variable.replace_all(std::string(text), "");
  for (const auto& match : word.find_all(plain)) {
    const std::string pattern = replace_all(match[0], "%", "*");
    if (!is_specific.is_in(pattern)) continue;
    patterns.insert(pattern);
    // What stood before it may have been a part of a variable or of a regular expression.
    if (const size_t ending = pattern.rfind("*.");
        ending != std::string::npos && is_specific.is_in(pattern.substr(ending)))
      patterns.insert(pattern.substr(ending));
  }
  return patterns;
}

bool lists_files_freely(std::string_view line) {
  static const Pattern lists(
      R"((^|[^$])\*\.?\$[({]?[A-Za-z_]|(wildcard|\bfor \w+ in)( [^;]*)? (\./)?\*+/|glob\w*\(.*["']\*+["'/]|)"
      R"(\b(listdir|scandir|iterdir|os\.walk|opendir)\b|\b(find|ls)( +-\w+)* +[.|>]( |$)|)"
      R"(\b(find|ls)( +[.|>])? *[)`]|\b(tar|cp|zip|grep|rsync) .* \.( |$))");
  static const Pattern is_harmless(R"(_listfiles =|\brm |\(RM\)| -(delete|i?name) )");
  return lists.is_in(line) && !is_harmless.is_in(line);
}

// They list only what they have made themselves.
bool comes_with_autotools(const std::string& name) {
  return name.ends_with(".m4") ||
         has({"configure", "ltmain.sh", "config.guess", "config.sub", "install-sh", "depcomp", "compile", "missing"},
             name);
}

bool is_log(const fs::path& file) { return has({".log", ".out", ".err"}, file.extension().string()); }

}  // namespace

void WantedNames::add_input(const fs::path& file) {
  text_ += file.string() + "\n";
  if (file.has_extension() && !file.has_parent_path()) wildcards_.insert("*" + file.extension().string());
}

void WantedNames::add_script(const std::string& name, const std::string& text) {
  text_ += text + "\n";
  wildcards_.merge(wildcards_in(text));
  if (is_open_ended_ || comes_with_autotools(name)) return;
  const std::string commands = what_a_build_runs_of(text);
  is_open_ended_ = std::ranges::any_of(split_lines(commands), lists_files_freely);
}

bool WantedNames::may_take(const fs::path& path) const {
  if (is_source_or_header(path) || path.extension() == ".mk" || path.native().ends_with("akefile")) return true;
  if (is_open_ended_ && !is_log(path)) return true;
  const auto matches = [&](const std::string& each) { return fnmatch(each.c_str(), path.filename().c_str(), 0) == 0; };
  const auto top = std::ranges::find_if(path, [](const fs::path& part) { return part != ".."; });
  return top == path.end() || contains(text_, top->string()) || std::ranges::any_of(wildcards_, matches);
}

}  // namespace pgo
