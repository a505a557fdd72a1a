#include "driver/build_system/ambient_inputs.hpp"

#include "driver/project/project_model.hpp"
#include "driver/util/machine.hpp"
#include "driver/util/pattern.hpp"

namespace pgo {

bool is_volatile_variable(std::string_view name) {
  static const auto names = split_words(
      "PATH PWD OLDPWD TERM SHLVL TMPDIR TMP TEMP _ SHELL LANG LANGUAGE LC_ALL LC_MESSAGES LC_CTYPE COLUMNS LINES PS1 "
      "PS2 PS4 MAIL HOSTNAME DISPLAY");
  return std::ranges::count(names, name) > 0;
}

std::set<std::string> names_of_variables_in(std::string_view script) {
  static const Pattern use(R"((?:\$(?:ENV\{|[({])?|ifn?def\s+|environ\W{1,3}(?:get\W+)?|getenv\W+)([A-Z][A-Z0-9_]+))");
  std::set<std::string> names;
  for (const auto& match : use.find_all(script)) {
    if (!is_volatile_variable(match[1])) names.emplace(match[1]);
  }
  return names;
}

Observations variables_named_in(std::string_view script, const Environment& own, FileHashes& hashes) {
  Observations variables;
  for (const auto& name : names_of_variables_in(script)) {
    if (!own.contains(name)) variables.add(Observations::Kind::variable, name, hashes);
  }
  return variables;
}

std::string text_of_script(const fs::path& file) {
  static const Pattern part_of_a_makefile("/[Mm]ake[^/]*inc$");
  const bool is_code = is_source_or_header(file) && !part_of_a_makefile.is_in(file.native());
  if (is_code || !is_file(file) || contains(read_file(file, 256), {"\0", 1})) return "";
  return read_file(file, mebibyte);
}

std::string what_a_build_runs_of(const std::string& script) {
  static const Pattern chore(R"(^(\w*clean|dist(check|dir)?|uninstall|deploy|upload|publish|format|lint|c?tags|)"
                             R"(cscope|TAGS|help)(-[\w-]+)? *::?( |$))");
  std::string text;
  bool is_in_chore = false;
  for (const auto line : split_lines(script)) {
    if (!line.starts_with('\t') && !line.empty()) is_in_chore = chore.is_in(line);
    if (!is_in_chore && !trim(line).starts_with("# ")) text.append(line).append("\n");
  }
  return text;
}

std::string text_of_recipe(const BuildSpec& spec) {
  Strings values = concatenated({spec.configure_args, spec.goals});
  for (const auto& [name, value] : spec.defines) values.push_back(value);
  for (const auto& [step, command] : spec.commands) values.push_back(command);
  for (const auto& [name, value] : spec.env) values.push_back(is_volatile_variable(name) ? "" : value.value_or(""));
  std::string text;
  // In quotes too, since it may be one path with a space in it.
  for (const auto& value : values) text += fmt::format("{}\n\"{}\"\n", value, value.substr(value.find('=') + 1));
  return text;
}

Observations package_descriptions(const BuildSpec& spec, FileHashes& hashes) {
  constexpr const char* variable = "PKG_CONFIG_PATH";
  const std::string path =
      (spec.env.contains(variable) ? spec.env.at(variable) : environment_value(variable)).value_or("");
  Observations descriptions;
  for (const fs::path directory : split(path, ':')) {
    if (!directory.is_absolute()) continue;
    descriptions.add(Observations::Kind::glob, directory / "*.pc", hashes);
    for (const auto& file : glob_files(directory, "*.pc")) descriptions.add(Observations::Kind::file, file, hashes);
  }
  return descriptions;
}

}  // namespace pgo
