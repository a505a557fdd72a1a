#include "driver/build_system/ambient_inputs.hpp"

#include "driver/util/pattern.hpp"

namespace pgo {

bool is_volatile_variable(std::string_view name) {
  static const auto names = split_words(
      "PATH PWD OLDPWD TERM SHLVL TMPDIR TMP TEMP _ SHELL LANG LANGUAGE LC_ALL LC_MESSAGES LC_CTYPE COLUMNS LINES PS1 "
      "PS2 PS4 MAIL HOSTNAME DISPLAY");
  return std::ranges::count(names, name) > 0;
}

Observations variables_named_in(std::string_view script, const Environment& own, FileHashes& hashes) {
  static const Pattern use(R"((?:\$[({]?|ifn?def\s+|environ\W{1,3}(?:get\W+)?|getenv\W+)([A-Z][A-Z0-9_]+))");
  Observations variables;
  for (const auto& match : use.find_all(script)) {
    const std::string name(match[1]);
    if (!own.contains(name) && !is_volatile_variable(name)) variables.add(Observations::Kind::variable, name, hashes);
  }
  return variables;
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
