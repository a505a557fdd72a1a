// What the project does by default: its build type, and the optional features that another compiler may lose.
#pragma once

#include "driver/build_system/build_spec.hpp"
#include "driver/tools/workspace.hpp"

namespace pgo {

// Packages, system headers and functions, and targets, each in a few words.
using Features = std::set<std::string>;

Features features_of(const fs::path& build);

// Configures the project with its default compiler, once for all builds. Empty if that cannot be done.
Features default_features(const BuildSpec& spec, const Workspace& workspace);

// Whether the project, which is configured in `build`, would choose an optimized build type other than Release.
bool has_optimized_default(const BuildSpec& spec, const fs::path& build, const Workspace& workspace);

// lost-feature, for the features that are in `usual` and not in `ours`.
Findings compare_features(const Features& usual, const Features& ours, const Toolchain& toolchain, Severity severity);

}  // namespace pgo
