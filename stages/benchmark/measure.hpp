// Times several trees on one workload, and compares what they give out.
#pragma once

#include "driver/model/outputs.hpp"
#include "stages/benchmark/benchmark_runner.hpp"

namespace pgo {

struct MeasureRequest {
  BoundWorkload bound;
  // The first is the reference.
  std::vector<NamedTree> sides;
  TimingPlan plan = {};
};

// The outputs have a measurement.
Outputs measure(const MeasureRequest& request, const Workspace& workspace);

}  // namespace pgo
