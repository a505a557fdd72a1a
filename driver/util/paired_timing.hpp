// Compares the speed of programs on a machine whose own speed wanders.
//
// Each round measures every side once, in shuffled order, and yields one ratio for each side. Slow drift cancels within
// a round. Spikes do not, so the estimate is a trimmed mean of the log ratios, with Tukey and McLaughlin's interval.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

namespace pgo {

// A 95% interval; above 1 is faster than the reference.
struct Speedup {
  double ratio = 1;
  double low = 1;
  double high = 1;

  // How far the interval reaches on each side, as a share of the ratio.
  double margin() const { return (high / ratio) - 1; }
};

inline constexpr size_t fewest_rounds_to_trim = 10;

// Needs two or more pairs, and ignores the rounds that only one of the two has. The interval is so wide that those of
// this many comparisons hold all at once.
Speedup estimate_speedup(const std::vector<double>& reference, const std::vector<double>& candidate,
                         double comparisons = 1);

struct PairedCosts {
  const std::vector<double>& reference;
  const std::vector<double>& candidate;
};
// The same for a sum of parts. Each is trimmed by itself, since with many parts a spike hits nearly every round.
Speedup estimate_total_speedup(const std::vector<PairedCosts>& parts, double comparisons = 1);

// How likely the candidate would look this much faster if it were not, by Wilcoxon's signed-rank test. For few pairs it
// errs on the high side.
double chance_of_luck(const std::vector<double>& reference, const std::vector<double>& candidate);

struct TimingPlan {
  size_t rounds = 0;        // exactly this many; 0 leaves it to the two limits below
  double precision = 0.01;  // enough when each interval is within this share of its ratio
  double budget = 60;       // seconds that the rounds may take in all
  uint64_t seed = 0;
  double overtime = 0;  // seconds that they may take on top, while a round is in doubt
};

// An interval from fewer rounds is useless, so this many are run even if that exceeds the budget.
inline constexpr size_t fewest_rounds = 3;

struct Round {
  std::vector<double> costs;  // by side; less is better
  double seconds = 0;         // that the round took
  // Some question beside the totals is still open, so rounds go on while the budget lasts.
  bool is_in_doubt = false;
  // All that the caller wants to know is known, however wide some intervals still are.
  bool is_settled = false;
  // These sides take part in no later round.
  std::vector<size_t> leaving = {};
};

// Costs by side, then by round. Side 0 is the reference. The caller warms up.
using Timings = std::vector<std::vector<double>>;

// `measure` runs one round in the given order of sides. If it returns nothing, so does this function. Before each
// round, `expected` is told how many rounds are done and how many there may be.
std::optional<Timings> time_in_rounds(
    size_t sides, const TimingPlan& plan,
    const std::function<std::optional<Round>(const std::vector<size_t>& order)>& measure,
    const std::function<void(size_t done, size_t total)>& expected = {});

double median(std::vector<double> values);

}  // namespace pgo
