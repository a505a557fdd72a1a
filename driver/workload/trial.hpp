// A short try of workloads on the first build that exists, so that a wrong path costs one build and not two.
#pragma once

#include "driver/workload/jobs.hpp"

namespace pgo {

// Does nothing if the same workloads passed in this workspace before. Throws workload-failed or missing-input.
void try_workloads(const std::vector<BoundWorkload>& workloads, const Tree& tree, const Workspace& workspace);

}  // namespace pgo
