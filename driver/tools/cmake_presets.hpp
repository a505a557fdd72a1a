// Configure presets. CMake itself resolves their inheritance, includes, conditions and macros.
#pragma once

#include "driver/util/files.hpp"

namespace pgo::cmake {

struct Preset {
  std::map<std::string, std::string> variables;
  std::map<std::string, std::string> environment;
};

// Those that can be used on this machine.
Strings list_presets(const fs::path& source);

// Throws invalid-recipe.
const Preset& resolve_preset(const fs::path& source, const std::string& name);

}  // namespace pgo::cmake
