#include "driver/tools/build_environment.hpp"

#include <fmt/format.h>

#include "driver/util/process.hpp"
#include "driver/util/shell.hpp"

namespace pgo {

namespace {

std::string variable_for_options_in(const std::string& compiler_variable) {
  return "PGO_" + compiler_variable + "_OPTIONS";
}

}  // namespace

Environment clean_environment() {
  Environment env;
  for (const char* name :
       {"CC", "CXX", "ASM", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "ASMFLAGS", "LDFLAGS", "DESTDIR", "CCC_OVERRIDE_OPTIONS",
        "CMAKE_BUILD_TYPE", "CMAKE_TOOLCHAIN_FILE", "CMAKE_INSTALL_MODE", "CMAKE_C_COMPILER_LAUNCHER",
        "CMAKE_CXX_COMPILER_LAUNCHER", "CMAKE_C_LINKER_LAUNCHER", "CMAKE_CXX_LINKER_LAUNCHER", "LLVM_PROFILE_FILE"}) {
    env[name] = std::nullopt;
  }
  return env;
}

Environment own_compiler_settings() {
  Environment env;
  for (const char* name : {"CC", "CXX"}) env[name] = environment_value(name);
  return env;
}

std::map<std::string, std::string> inherited_flags() {
  std::map<std::string, std::string> flags;
  for (const char* name : {"CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS"}) {
    if (const auto value = environment_value(name); value && !value->empty()) flags[name] = *value;
  }
  for (const std::string name : {"CC", "CXX"}) {
    const Strings words = shell_split(environment_value(name).value_or(""));
    const auto first = std::ranges::find_if(words, [](const std::string& word) { return word.starts_with('-'); });
    if (first != words.end()) flags[variable_for_options_in(name)] = shell_join({first, words.end()});
  }
  return flags;
}

Strings options_in(const std::string& compiler_variable, const Environment& env) {
  const auto options = env.find(variable_for_options_in(compiler_variable));
  return options == env.end() ? Strings{} : shell_split(options->second.value_or(""));
}

int release_of_own_compiler() {
  const Strings named = shell_split(environment_value("CC").value_or(""));
  static const std::string version =
      query_program(concatenated({named.empty() ? Strings{"cc"} : named, {"-dumpversion"}})).value_or("");
  return parse_integer<int>(between(trim(version), "", ".")).value_or(0);
}

Paths default_tools(const Environment& env) {
  Paths tools;
  for (const auto& [variable, usual] : {std::pair{"CC", "cc"}, {"CXX", "c++"}, {"", "ld"}}) {
    const auto named = env.find(variable);
    const Strings words = shell_split(named == env.end() ? usual : named->second.value_or(usual));
    if (const auto program = words.empty() ? std::nullopt : Command{words, env}.program()) tools.push_back(*program);
  }
  return tools;
}

std::string inherited_search_paths() {
  std::string lines;
  for (const char* name :
       {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "CMAKE_PREFIX_PATH", "PKG_CONFIG_PATH"}) {
    if (const auto value = environment_value(name)) lines += fmt::format("{}={}\n", name, *value);
  }
  return lines;
}

}  // namespace pgo
