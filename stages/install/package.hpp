// The project's own CPack packages, with the optimized files in them.
#pragma once

#include "stages/install/staging.hpp"

namespace pgo {

// Returns a directory that holds just the packages. Throws tool-failed.
fs::path make_packages(const std::string& generator, const Tree& tree, const StagedTree& staged,
                       const Workspace& workspace);

}  // namespace pgo
