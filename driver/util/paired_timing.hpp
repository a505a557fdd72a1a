// Compares the speed of programs on a machine whose own speed wanders.
//
// Each round times every side once, in shuffled order, and yields one ratio for each side. Slow drift cancels within
// a round. Spikes do not, so the estimate is a trimmed mean of the log ratios, with Tukey and McLaughlin's interval.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

namespace pgo {

// A 95% interval; above 1 is faster than the reference.
struct Speedup {
  double ratio = 1;
  double low = 1;
  double high = 1;
};

// Needs two or more pairs.
Speedup estimate_speedup(const std::vector<double>& reference, const std::vector<double>& candidate);

struct TimingPlan {
  size_t rounds = 0;        // exactly this many; 0 leaves it to the two limits below
  double precision = 0.01;  // enough when each interval is within this share of its ratio
  double budget = 60;       // seconds of timed work
  uint64_t seed = 0;
};

// Seconds by side, then by round. Side 0 is the reference. The caller warms up.
using Timings = std::vector<std::vector<double>>;

// `expected` is told, before each round, how many are done and how many there may be.
Timings time_in_pairs(size_t sides, const TimingPlan& plan, const std::function<double(size_t side)>& measure,
                      const std::function<void(size_t done, size_t total)>& expected = {});

double median(std::vector<double> values);

}  // namespace pgo
