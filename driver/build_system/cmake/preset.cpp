#include "driver/build_system/cmake/preset.hpp"

#include <algorithm>

#include "driver/tools/cmake_presets.hpp"
#include "driver/util/pattern.hpp"

namespace pgo {

void apply_preset(const std::string& name, BuildSpec& spec) {
  cmake::Preset preset = cmake::resolve_preset(spec.source, name);
  auto& variables = preset.variables;
  if (const auto file = variables.extract("CMAKE_TOOLCHAIN_FILE");
      file && spec.toolchain_file.empty() && !file.mapped().empty())
    spec.toolchain_file = resolve(spec.source, file.mapped());
  for (const char* variable : {"CMAKE_MAKE_PROGRAM", "CMAKE_CONFIGURATION_TYPES", "CMAKE_DEFAULT_BUILD_TYPE"})
    variables.erase(variable);
  // Such a prefix is a developer's scratch space, and the result is installed elsewhere.
  if (const auto prefix = variables.find("CMAKE_INSTALL_PREFIX");
      prefix != variables.end() && is_within(resolve(spec.source, prefix->second), spec.source))
    variables.erase(prefix);
  if (!spec.code.as_is) {
    for (const char* variable : {"CMAKE_C_COMPILER", "CMAKE_CXX_COMPILER"}) variables.erase(variable);
    for (const char* variable : {"CC", "CXX"}) preset.environment.erase(variable);
  }
  spec.defines.merge(variables);
  spec.env.insert(preset.environment.begin(), preset.environment.end());
}

std::string release_preset(const fs::path& source) {
  Strings names = cmake::list_presets(source);
  std::erase_if(names, [&](const std::string& name) {
    std::map<std::string, std::string> variables;
    succeeds([&] { variables = cmake::resolve_preset(source, name).variables; });
    return variables["CMAKE_BUILD_TYPE"] != "Release" ||
           mentions(name, "san|cov|fuzz|tidy|win|msvc|mingw|mac|ios|android|wasm");
  });
  const auto plain =
      std::ranges::find_if(names, [](const std::string& name) { return equals_but_for_case(name, "release"); });
  if (plain != names.end()) return *plain;
  return names.size() == 1 ? names[0] : "";
}

}  // namespace pgo
