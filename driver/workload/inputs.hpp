// What a workload depends on, as far as the recipe tells.
#pragma once

#include "driver/model/inputs.hpp"
#include "driver/workload/jobs.hpp"

namespace pgo {

// Its commands, and the files and params that they name. `subject` is null if there is none, or it is not made yet.
void declare_workload(const BoundWorkload& bound, const Tree* subject, Inputs& inputs);

}  // namespace pgo
