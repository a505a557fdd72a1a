// Finds the optional features that a project silently loses because the driver builds it with clang.
#pragma once

#include "driver/build_system/build_spec.hpp"
#include "driver/tools/workspace.hpp"

namespace pgo {

// Packages, system headers and functions, and targets, each in a few words.
using Features = std::set<std::string>;

Features features_of(const fs::path& build);

// Configures the project with its default compiler, once for all builds. Empty if that cannot be done.

Features default_features(const BuildSpec& spec, const Workspace& workspace);

// Warns with lost-feature about the features that are in `usual` and not in `ours`.
Findings compare_features(const Features& usual, const Features& ours, const Toolchain& toolchain);

}  // namespace pgo
