// ExternalProjects that use CMake. caches/sub-build.cmake gives them the stage's compiler and flags.
#pragma once

#include "driver/build_system/build_spec.hpp"
#include "driver/model/tree.hpp"
#include "driver/project/project_model.hpp"
#include "driver/tools/workspace.hpp"

namespace pgo {

// Adds to `env`, which is for the build.
void reach_sub_builds(const BuildSpec& spec, const Workspace& workspace, Environment& env);
bool has_reached_sub_builds(const Workspace& workspace);

// After the build: adds what the sub-builds compiled and linked.
void add_sub_builds(const TargetSpec& wanted, const fs::path& build, ProjectModel& project);

}  // namespace pgo
