// What the project does by default: its build type, and the optional features that another compiler may lose.
#pragma once

#include "driver/build_system/build_spec.hpp"
#include "driver/tools/workspace.hpp"

namespace pgo {

// Whether the project, which is configured in `build`, would choose an optimized build type other than Release.
bool has_optimized_default(const BuildSpec& spec, const fs::path& build, const Workspace& workspace);

// lost-feature, for what a build that will be installed lacks, and the project finds with its default compiler.
Findings find_lost_features(const BuildSpec& spec, const fs::path& build, const Workspace& workspace);

}  // namespace pgo
