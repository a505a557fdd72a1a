// BOLT, strip and install all edit binaries, and all exit 0 after breaking one.
#pragma once

#include "driver/workload/jobs.hpp"

namespace pgo {

// Throws broken-binary unless `edited` is as sound a file as `original` was.
void check_edited_binary(const fs::path& original, const fs::path& edited);

// The part of a training workload that is run again on an edited tree.
Workload smoke_test_of(const Workload& training);

// Runs the workload's first command on the tree. Throws broken-binary.
void smoke_test(const BoundWorkload& bound, const Tree& tree, const Workspace& workspace, const Environment& env = {});

}  // namespace pgo
