// The next taken branches of one stopped thread.
//
// A single step costs some twenty microseconds, and there are ten for each taken branch. So the branches are worked
// out from the thread's registers and memory instead. Steps also raise SIGTRAP, which can reset the program's own
// action for that signal, so they serve only to measure and check the forecasts.
#pragma once

#include "driver/sampler/machine.hpp"

namespace pgo::sampler {

inline constexpr size_t branches_per_burst = 32;

enum class Technique : uint8_t {
  forecast,
  step,    // for comparison
  verify,  // both, and count where they disagree
};

struct Burst {
  std::vector<Branch> branches;  // oldest first
  size_t steps = 0;
  bool mispredicted = false;
  // What cut a step short: a signal for the thread, or its end. The caller must deal with it.
  std::optional<int> wait_status = {};
};

Burst record_burst(const Machine& machine, Memory& memory, Technique technique, size_t wanted);

}  // namespace pgo::sampler
