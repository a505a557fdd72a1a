// Which targets to build, and which files count as the build's binaries.
#pragma once

#include "driver/recipe/project.hpp"
#include "driver/tools/cmake_project.hpp"
#include "driver/workload/build.hpp"

namespace pgo {

// Install components, or "" for all, each with the place that asked for it.
using Components = std::map<std::string, Location>;

struct TargetChoice {
  Strings to_build;
  std::vector<Binary> binaries;
  // What the install rules will copy: built files, and files or directories that no target makes.
  Paths installed_outputs;
  Paths installed_sources;
};

// Throws invalid-recipe for a name that the project does not have.
TargetChoice choose_targets(const Project& wish, const cmake::Project& project, const Components& components);

}  // namespace pgo
