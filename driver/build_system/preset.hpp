#pragma once

#include "driver/build_system/build_spec.hpp"

namespace pgo {

// Puts a configure preset's variables and environment under those that `spec` has. Throws invalid-recipe.
void apply_preset(const std::string& name, BuildSpec& spec);

}  // namespace pgo
