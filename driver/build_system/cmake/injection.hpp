// How the driver's flags and its launcher get into a CMake project: see caches/inject.cmake.
#pragma once

#include "driver/build_system/build_spec.hpp"
#include "driver/tools/workspace.hpp"

namespace pgo {

// Files for CMake to read, by their paths.
using Scripts = std::map<std::string, std::string>;

// A script for `cmake -C`. The files that it names are added to `scripts`.
std::string injected_settings(const BuildSpec& spec, const Workspace& workspace, Scripts& scripts);

// Where each target goes is known only after configuring. So the driver then writes this script beside the build
// directory, with calls of functions in inject.cmake, and configures once more if `update_run_paths` has changed it.
inline constexpr const char* run_paths_script = "run-paths.cmake";
bool update_run_paths(const BuildSpec& spec, const fs::path& build);

// For ExternalProjects that use CMake: caches/sub-build.cmake gives them the stage's compiler and flags.
// Adds to `env`, which is for the build.
void reach_sub_builds(const BuildSpec& spec, const Workspace& workspace, Environment& env);
bool has_reached_sub_builds(const Workspace& workspace);

}  // namespace pgo
