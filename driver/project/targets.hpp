// Which targets to build, and which files count as the build's binaries.
#pragma once

#include "driver/model/tree.hpp"
#include "driver/project/project_model.hpp"

namespace pgo {

// Which targets are wanted, each list with its place in the recipe.
struct TargetSpec {
  Strings build = {};  // empty for all
  std::optional<Strings> optimize = {};
  Location build_at = {};
  Location optimize_at = {};
};

// Where the trainer is built, relative to the build directory.
inline constexpr const char* trainer_directory = "pgo-trainer";

// Where the build system has no names for its targets, a static library goes by that of its file.
inline bool names_static_library(const std::string& target) { return target.ends_with(".a"); }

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
Strings untrained_targets(const ProjectModel& project, const Strings& build_ids);

// The programs that are built only to build other targets, such as code generators, and the libraries only they use.
Strings build_tools(const TargetChoice& choice, const ProjectModel& project);

// Throws invalid-recipe for a name that the project does not have.
TargetChoice choose_targets(const TargetSpec& wanted, const ProjectModel& project, const Components& components);

}  // namespace pgo
