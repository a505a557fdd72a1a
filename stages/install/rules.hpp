// Running a project's install rules so that they write only to the staging area, whatever they name.
#pragma once

#include "driver/build_system/build_system.hpp"

namespace pgo {

// The confinement for commands that install the tree. They can write to the workspace and to the tree's own stage.
Confinement confinement_to_install(const Tree& tree, const Workspace& workspace);

// What they write straight into the prefix is staged too. The findings name the rest, which is dropped.
// Rules that cannot be confined are not run.
Findings run_install_rules(const Tree& tree, const StagingArea& area, const Workspace& workspace);

}  // namespace pgo
