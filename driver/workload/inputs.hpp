// What a workload depends on, as far as the recipe tells.
#pragma once

#include "driver/model/inputs.hpp"
#include "driver/workload/jobs.hpp"

namespace pgo {

// Its commands, and the files and params that they name. `subject` is null if there is none, or it is not made yet.
void declare_workload(const BoundWorkload& bound, const Tree* subject, Inputs& inputs);

// The workload's part of the first release's store keys.
std::string first_release_workload_key(const BoundWorkload& bound, FileHashes& hashes);

}  // namespace pgo
