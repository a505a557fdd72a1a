#pragma once

#include "driver/build_system/build_spec.hpp"

namespace pgo {

// Adds a configure preset's variables and environment to `spec`, whose own values win. Throws invalid-recipe.
void apply_preset(const std::string& name, BuildSpec& spec);

// The one preset that is clearly for releases; empty if there is none, or several.
std::string release_preset(const fs::path& source);

}  // namespace pgo
