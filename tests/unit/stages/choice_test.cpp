#include "stages/install/choice.hpp"

#include <random>

#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

std::string chosen(const Strings& candidates, double baseline, double pgo, double bolt) {
  const auto side = [](const char* name, double seconds) { return MeasuredSide{name, std::vector(10, seconds)}; };
  return choose_stage({candidates}, {{{{side("baseline", baseline), side("pgo", pgo), side("bolt", bolt)}, {}}}})
      .order.at(0);
}

TEST(InstallChoice, IsTheFirstCandidateThatNoOtherBeats) {
  EXPECT_EQ(chosen({"baseline", "pgo", "bolt"}, 1, 0.8, 0.799), "pgo");
  EXPECT_EQ(chosen({"baseline", "pgo", "bolt"}, 1, 0.8, 0.7), "bolt");
  EXPECT_EQ(chosen({"bolt", "pgo", "baseline"}, 1, 0.8, 0.804), "bolt");
  EXPECT_EQ(chosen({"bolt", "pgo", "baseline"}, 1, 0.8, 0.9), "pgo");
  EXPECT_EQ(chosen({"bolt", "pgo", "baseline"}, 1, 1.1, 1.1), "baseline");
}

TEST(InstallChoice, IgnoresOtherStagesAndWorkloadsThatAreTooShort) {
  EXPECT_EQ(chosen({"bolt", "pgo"}, 0.5, 0.8, 0.8), "bolt");
  EXPECT_EQ(chosen({"bolt", "pgo"}, 0.001, 0.001, 0.002), "bolt");
}

Measurement of_totals(double plain, double pgo, double bolt) {
  return {{{"plain", std::vector(10, plain)}, {"pgo", std::vector(10, pgo)}, {"bolt", std::vector(10, bolt)}}, {}};
}

TEST(InstallChoice, PassesOverAStageThatDoesNotMeasurablyPay) {
  const Preferences preferences{{"bolt", "pgo", "plain"}, {{"bolt", {"pgo"}}}};
  EXPECT_THAT(choose_stage(preferences, {{of_totals(1, 0.8, 0.798)}}).order, ElementsAre("pgo", "bolt", "plain"));
  EXPECT_THAT(choose_stage(preferences, {{of_totals(1, 0.8, 0.7)}}).order, ElementsAre("bolt", "pgo", "plain"));
}

TEST(InstallChoice, DoesNotFallBackToABeatenBuildBecauseAnotherIsNoisy) {
  Measurement measurement = of_totals(1, 0.98, 0.96);
  for (size_t round = 0; round < 10; ++round) measurement.sides[1].seconds[round] *= round % 2 == 0 ? 0.85 : 1.15;
  const Preferences preferences{{"plain", "pgo", "bolt"}, {{"pgo", {"plain"}}, {"bolt", {"plain", "pgo"}}}};
  EXPECT_THAT(choose_stage(preferences, {{measurement}}).order, ElementsAre("bolt", "plain", "pgo"));
}

TEST(InstallChoice, TakesNoRivalWhoseVerdictIsUnclear) {
  for (int step = 170; step < 200; ++step) {
    const double cost = step / 200.0;
    Measurement measurement = of_totals(1, cost, 1.5);
    for (size_t round = 0; round < 10; ++round) measurement.sides[1].seconds[round] *= round % 2 == 0 ? 0.95 : 1.05;
    const bool is_faster = verdict_on(measurement.gain_of(measurement.sides[1])) == Verdict::faster;
    EXPECT_EQ(choose_stage({{"plain", "pgo"}, {{"pgo", {"plain"}}}}, {{measurement}}).order[0] == "pgo", is_faster)
        << cost;
  }
}

TEST(InstallChoice, PutsASideThatLeftEarlyBehindThoseThatStayed) {
  Measurement measurement = of_totals(1, 0.8, 0.8);
  measurement.sides[1].seconds.resize(4);
  const Preferences preferences{{"plain", "pgo", "bolt"}, {{"bolt", {"plain", "pgo"}}}};
  EXPECT_THAT(choose_stage(preferences, {{measurement}}).order, ElementsAre("bolt", "pgo", "plain"));
}

TEST(InstallChoice, PassesOverASideThatLeftEarlyWithALossAndDoesNotCallItSlower) {
  Measurement measurement = of_totals(1, 1.1, 0.8);
  measurement.sides[1].seconds.resize(4);
  const auto choice = choose_stage({{"plain", "pgo", "bolt"}}, {{measurement, {.max_slowdown = default_max_slowdown}}});
  EXPECT_THAT(choice.order, ElementsAre("bolt", "plain"));
  EXPECT_THAT(choice.rejections, IsEmpty());
}

TEST(InstallChoice, PutsASideThatLeftEarlyBeforeThePlainBuildIfItWonEachRound) {
  const Preferences preferences{{"plain", "pgo", "bolt"}, {{"pgo", {"plain"}}, {"bolt", {"plain"}}}};
  Measurement measurement = of_totals(1, 1, 0.5);
  measurement.sides[1].seconds = {0.85, 0.84, 0.94};
  EXPECT_THAT(choose_stage(preferences, {{measurement}}).order, ElementsAre("bolt", "pgo", "plain"));
  measurement.sides[1].seconds = {0.85, 0.84, 1.01};
  EXPECT_THAT(choose_stage(preferences, {{measurement}}).order, ElementsAre("bolt", "plain", "pgo"));
}

TEST(InstallChoice, KeepsTheEarlierWinnerUntilItIsBeaten) {
  const Preferences preferences{{"plain", "pgo", "bolt"}, {{"bolt", {"pgo"}}}, "bolt"};
  EXPECT_EQ(choose_stage(preferences, {{of_totals(1, 0.8, 0.804)}}).order.at(0), "bolt");
  EXPECT_EQ(choose_stage(preferences, {{of_totals(1, 0.8, 0.85)}}).order.at(0), "pgo");
}

// Case N takes N tenths of a second, with 3% of noise. `factors` scale the times of the optimized side.
Findings rejections_among_cases(const std::vector<double>& factors, unsigned seed) {
  std::mt19937 random(seed);
  std::lognormal_distribution<double> noise(0, 0.03);
  Measurement measurement{{{"plain", std::vector(20, 0.0)}, {"pgo", std::vector(20, 0.0)}}, {}};
  for (auto& side : measurement.sides) {
    for (size_t i = 0; i < factors.size(); ++i) {
      for (double& total : side.seconds) {
        const double seconds =
            0.1 * static_cast<double>(i + 1) * (side.stage == "pgo" ? factors[i] : 1) * noise(random);
        total += side.case_seconds[fmt::format("case {}", i + 1)].emplace_back(seconds);
      }
    }
  }
  return choose_stage({{"plain", "pgo"}}, {{measurement, {.max_slowdown = default_max_slowdown}}}).rejections;
}

TEST(InstallChoice, RejectsALossInTheShortestCaseThatTheTotalHides) {
  const Findings rejections = rejections_among_cases({1.1, 0.8, 0.8, 0.8, 0.8}, 1);
  ASSERT_EQ(rejections.size(), 1);
  EXPECT_THAT(rejections[0].message, HasSubstr("pgo is slower than plain on case 1:"));
}

TEST(InstallChoice, SeldomRejectsTwentyCasesThatAreAllAtTheLimit) {
  size_t rejected = 0;
  for (unsigned seed = 0; seed < 200; ++seed) rejected += rejections_among_cases(std::vector(20, 1.02), seed).size();
  EXPECT_LE(rejected, 10);
}

}  // namespace
}  // namespace pgo
