// Running a project's install rules so that they write only to the staging area, whatever they name.
#pragma once

#include "driver/build_system/build_system.hpp"
#include "stages/install/staging.hpp"

namespace pgo {

// What lies above the first usual directory, such as bin, among these whole paths. Empty if they have none.
fs::path likely_prefix_of(const Paths& files);

// What they write straight into the prefix is staged too. The findings name the rest, which is dropped.
// Rules that cannot be confined are not run.
Findings run_install_rules(const Tree& tree, StagingArea area, const Workspace& workspace);

// The project's own CPack packages, with the optimized files in them.
// Returns a directory that holds just the packages. Throws tool-failed.
fs::path make_packages(const std::string& generator, const Tree& tree, const StagedTree& staged,
                       const Workspace& workspace);

}  // namespace pgo
