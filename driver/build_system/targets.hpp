// Which targets to build, and which files count as the build's binaries.
#pragma once

#include "driver/build_system/build_spec.hpp"
#include "driver/model/tree.hpp"
#include "driver/tools/cmake_project.hpp"

namespace pgo {

// Install components, or "" for all, each with the place that asked for it.
using Components = std::map<std::string, Location>;

struct TargetChoice {
  Strings to_build;
  std::vector<Binary> binaries;
  // The files and directories that the install rules will copy, and that no target makes.
  Paths installed_sources;
  // The static libraries that are the product, and the targets that their code comes from.
  Paths static_libraries;
  Strings parts_of_static_libraries;
};

// The targets with code of their own that went into no program or library with one of these build ids.
Strings untrained_targets(const cmake::Codemodel& project, const Strings& build_ids);

// The programs that are built only to build other targets, such as code generators, and the libraries only they use.
Strings build_tools(const TargetChoice& choice, const cmake::Codemodel& project);

// Throws invalid-recipe for a name that the project does not have.
TargetChoice choose_targets(const TargetSpec& wanted, const cmake::Codemodel& project, const Components& components);

}  // namespace pgo
