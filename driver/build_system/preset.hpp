#pragma once

#include "driver/build_system/build_spec.hpp"

namespace pgo {

// Adds a configure preset's variables and environment to `spec`, whose own values win. Throws invalid-recipe.
void apply_preset(const std::string& name, BuildSpec& spec);

}  // namespace pgo
