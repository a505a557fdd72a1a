#pragma once

#include "stages/install/staging.hpp"

namespace pgo {

// The compiler wrapper gave binaries run paths for the build tree. This turns them into run paths for the staged one.
void replace_wrapper_run_paths(StagedTree& staged, const fs::path& prefix, const Workspace& workspace);

}  // namespace pgo
