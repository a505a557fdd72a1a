// Whether a build can do without atomic counters, which make a training several times as slow.
//
// The answer is a guess. The training sees whether it was right, and if not, has the build done again.
#pragma once

#include "driver/tools/workspace.hpp"
#include "driver/workload/workload.hpp"

namespace pgo {

// Whether one of the workloads has been seen to start threads or to fork.
bool is_known_to_need_atomics(const std::vector<const Workload*>& trainings, const fs::path& shared);

// With `may_wait`, it waits for a build that is about to try the workloads.
bool is_likely_to_need_atomics(const std::vector<const Workload*>& trainings, const fs::path& source, bool may_wait,
                               const Workspace& workspace);

}  // namespace pgo
