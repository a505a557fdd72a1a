// Times several trees on one workload, and compares their outputs.
#pragma once

#include "driver/model/outputs.hpp"
#include "driver/workload/score.hpp"
#include "stages/benchmark/benchmark_runner.hpp"

namespace pgo {

struct MeasureRequest {
  BoundWorkload bound;
  // The first is the reference.
  std::vector<NamedTree> sides;
  // Its budget covers the warm-up too.
  TimingPlan plan = {};
  // Without either, the clock follows from how the workload behaves.
  std::optional<TimingMethod::Clock> clock = {};
  std::optional<Score> score = {};
  // The sides are not steps towards the last one, so any of them may be the result.
  bool has_rivals = false;
  std::string earlier_winner = {};
};

// The outputs have a measurement.
Outputs measure(const MeasureRequest& request, const Workspace& workspace);

}  // namespace pgo
