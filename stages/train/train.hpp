// One training run: a workload on a tree, under a collector, and an account of what came of it.
#pragma once

#include "driver/model/outputs.hpp"
#include "stages/train/collector.hpp"

namespace pgo {

// The outputs have a profile.
Outputs train(const TrainingRequest& request, const Workspace& workspace);

}  // namespace pgo
