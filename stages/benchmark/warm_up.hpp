// The untimed runs before a benchmark's rounds. They fill the caches, and show how the workload behaves.
#pragma once

#include "driver/profile/time_samples.hpp"
#include "stages/benchmark/behaviour.hpp"
#include "stages/benchmark/benchmark_runner.hpp"

namespace pgo {

struct WarmSide {
  Behaviour behaviour;
  // Of one run.
  double seconds = 0;
  ProcessorTime processor_time;
  TimeSamples samples;
  double seconds_stopping_servers = 0;
};

struct WarmUp {
  std::vector<WarmSide> sides = {};
  // Why there are no samples; empty if there are.
  std::string not_sampled = {};
  Findings findings = {};
};

struct WarmUpRequest {
  const Workload& workload;
  const std::vector<NamedTree>& sides;
  // A short workload is repeated for about this long on each side, for more samples.
  double seconds_per_side = 0;
  // Told how long the very first run took.
  std::function<void(double seconds)> after_first_run;
};

WarmUp warm_up(const WarmUpRequest& request, BenchmarkRunner& runner, const Workspace& workspace);

}  // namespace pgo
