// Choosing the clock, and whether the sides may share a core. docs/benchmarks.md gives the reasons and the evidence.
#pragma once

#include "driver/model/measurement.hpp"
#include "stages/benchmark/behaviour.hpp"

namespace pgo {

struct TimingFacts {
  // The clock that the recipe asks for, if it does.
  std::optional<TimingMethod::Clock> requested;
  // One for each side.
  std::vector<Behaviour> behaviours;
  // How many jobs may run at once.
  size_t lanes = 1;
  uint64_t usable_memory = 0;
};

bool runs_threads(const Behaviour& behaviour);

TimingMethod choose_timing_method(const Workload& workload, const TimingFacts& facts);

}  // namespace pgo
