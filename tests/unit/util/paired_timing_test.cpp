#include "driver/util/paired_timing.hpp"

#include <cmath>
#include <random>

#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

// A shared machine: its speed drifts, each run jitters, and now and then a neighbour takes the core.
class NoisyClock {
 public:
  NoisyClock(uint64_t seed, double jitter) : random_(seed), jitter_(jitter) {}
  double time(double true_seconds) {
    drift_ = (0.98 * drift_) + (0.2 * jitter_ * normal_(random_));
    const double spike = uniform_(random_) < 0.05 ? 1 + uniform_(random_) : 1;
    return true_seconds * std::exp(drift_ + (jitter_ * normal_(random_))) * spike;
  }

 private:
  std::mt19937_64 random_;
  std::normal_distribution<double> normal_;
  std::uniform_real_distribution<double> uniform_;
  double jitter_;
  double drift_ = 0;
};

Timings time_in_pairs(size_t sides, const TimingPlan& plan, const std::function<double(size_t)>& time) {
  const auto in_turn = [&](const std::vector<size_t>& order) {
    Round round{std::vector<double>(sides)};
    for (const size_t side : order) round.seconds += round.costs[side] = time(side);
    return round;
  };
  return time_in_rounds(sides, plan, in_turn).value_or(Timings{});
}

double coverage(TimingPlan plan, double jitter) {
  constexpr double truth = 1.2;
  constexpr int trials = 1000;
  int held = 0;
  for (int trial = 0; trial < trials; ++trial) {
    NoisyClock clock(trial, jitter);
    plan.seed = trial;
    const Timings timings = time_in_pairs(2, plan, [&](size_t side) { return clock.time(side == 0 ? truth : 1); });
    const Speedup speedup = estimate_speedup(timings[0], timings[1]);
    if (speedup.low <= truth && truth <= speedup.high) ++held;
  }
  return static_cast<double>(held) / trials;
}

TEST(PairedTiming, TheIntervalHoldsTheTruthAbout95TimesIn100) {
  EXPECT_NEAR(coverage({.rounds = 3}, 0.08), 0.95, 0.025);
  EXPECT_NEAR(coverage({.rounds = 6}, 0.08), 0.95, 0.025);
  EXPECT_NEAR(coverage({.rounds = 30}, 0.08), 0.95, 0.025);
  // Ended by the budget, and by a tight interval.
  EXPECT_NEAR(coverage({.budget = 60}, 0.08), 0.95, 0.025);
  EXPECT_NEAR(coverage({.budget = 1000}, 0.015), 0.95, 0.025);
}

TEST(PairedTiming, ASumOfManyPartsIsKnownBetterPartByPartAndStillHoldsTheTruth) {
  constexpr size_t parts = 8;
  constexpr int trials = 400;
  int held = 0;
  double margin_by_parts = 0;
  double margin_by_sums = 0;
  for (int trial = 0; trial < trials; ++trial) {
    NoisyClock clock(trial, 0.01);
    Timings reference(parts);
    Timings candidate(parts);
    Timings sums(2, std::vector<double>(20));
    std::vector<PairedCosts> costs;
    for (size_t part = 0; part < parts; ++part) {
      for (size_t round = 0; round < 20; ++round) {
        sums[0][round] += reference[part].emplace_back(clock.time(part == 0 ? 5 : 1));
        sums[1][round] += candidate[part].emplace_back(clock.time(part == 0 ? 3 : 1));
      }
      costs.push_back({reference[part], candidate[part]});
    }
    const Speedup speedup = estimate_total_speedup(costs);
    held += speedup.low <= 1.2 && 1.2 <= speedup.high ? 1 : 0;
    margin_by_parts += speedup.margin();
    margin_by_sums += estimate_speedup(sums[0], sums[1]).margin();
  }
  EXPECT_GE(held, trials * 0.93);
  EXPECT_LT(margin_by_parts, margin_by_sums / 2);
}

TEST(PairedTiming, StopsWhenTightOrOutOfTime) {
  NoisyClock noisy(1, 0.2);
  EXPECT_EQ(time_in_pairs(2, {.budget = 1000}, [](size_t) { return 1.0; })[0].size(), 20);
  EXPECT_NEAR(time_in_pairs(2, {.budget = 100}, [&](size_t) { return noisy.time(1); })[0].size(), 48, 10);
  EXPECT_EQ(time_in_pairs(2, {.budget = 1}, [](size_t) { return 100.0; })[0].size(), 3);
}

TEST(PairedTiming, GoingFirstIsNoAdvantage) {
  size_t runs = 0;
  const Timings timings = time_in_pairs(2, {.rounds = 200}, [&](size_t) { return runs++ % 2 == 0 ? 1.0 : 1.1; });
  const Speedup speedup = estimate_speedup(timings[0], timings[1]);
  EXPECT_LT(speedup.low, 1);
  EXPECT_GT(speedup.high, 1);
}

}  // namespace
}  // namespace pgo
