// Explains why an optimized build gained so little.
#pragma once

#include "driver/model/measurement.hpp"
#include "stages/benchmark/warm_up.hpp"

namespace pgo {

// Compares the last side with the first. `trained_functions` is the last side's list, if it has one.
Breakdown break_down(const Measurement& measurement, const WarmUp& warm, const fs::path& trained_functions);

struct TimeSpent {
  double in_rounds = 0;
  // In one run.
  double working = 0;
  double stopping_servers = 0;
};

// small-gain, with its likeliest cause, unless the gain is worth having.
// `plain` names a side, other than the reference, that was built without a profile. It may be empty.
Findings diagnose_gain(const Measurement& measurement, const Breakdown& breakdown, const TimeSpent& spent,
                       const std::string& plain);

// A gain over another compiler's build can hide that the profile itself did harm.
Findings compare_with_plain_build(const Measurement& measurement, const std::string& plain);

}  // namespace pgo
