// Checks of edited binaries. BOLT, strip and install can each break one and still exit 0.
#pragma once

#include "driver/workload/jobs.hpp"

namespace pgo {

// Throws broken-binary unless `edited` is as sound a file as `original` was.
void check_edited_binary(const fs::path& original, const fs::path& edited);

// A training workload, as it is run again on an edited tree.
Workload smoke_test_of(const Workload& training);

// Whether identical programs have passed a slow test without reading other files of their tree.
bool has_passed_smoke_test(const Workload& workload, const Tree& tree, const Workspace& workspace);

// Runs the workload's quickest command on the tree, for a few seconds at most. Throws broken-binary.
void smoke_test(const BoundWorkload& bound, const Tree& tree, const Workspace& workspace, const Environment& env = {});

}  // namespace pgo
