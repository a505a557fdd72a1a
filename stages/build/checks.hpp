// What a build checks, whichever build system it uses.
#pragma once

#include "driver/project/project_model.hpp"
#include "stages/build/build.hpp"

namespace pgo {

// Throws if the tree lacks a binary or a component that a later stage asks of it, or of another build of the project.
void check_requirements(const BuildRequest& request, const Tree& tree, const ProjectModel& project);

// Throws stale-profile, if the source does not even mention the functions of the profile.
void refuse_foreign_profile(const BuildRequest& request, const CompileCommands& commands);

}  // namespace pgo
