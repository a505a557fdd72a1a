#include "stages/benchmark/rounds.hpp"

#include <random>

#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

using Clock = TimingMethod::Clock;

// Each side is so many times as fast as the first. The wall clock has `noise`, and processor time a tenth of that.
Measurement measured(Clock clock, const std::vector<double>& by_wall, const std::vector<double>& by_processor,
                     double noise, int rounds = 14) {
  std::mt19937 random(7);  // NOLINT(cert-msc32-c, cert-msc51-cpp, bugprone-random-generator-seed)
  std::normal_distribution<double> jitter(0, noise);
  Measurement measurement{{}, {}, {clock}};
  for (size_t i = 0; i < by_wall.size(); ++i) measurement.sides.push_back({std::to_string(i)});
  for (int round = 0; round < rounds; ++round) {
    std::vector<WorkloadResult> results(by_wall.size());
    for (size_t i = 0; i < results.size(); ++i)
      results[i].cases = {{1, std::exp(jitter(random)) / by_wall[i], std::exp(jitter(random) / 10) / by_processor[i]}};
    add_round(results, {"test", {Case{}}}, measurement);
  }
  return measurement;
}

bool falls_back(const std::vector<double>& by_wall, const std::vector<double>& by_processor, double noise) {
  return processor_time_tells_more(measured(Clock::wall, by_wall, by_processor, noise),
                                   measured(Clock::cpu, by_wall, by_processor, noise));
}

bool is_settled(const std::vector<double>& speeds, double noise, int rounds = 14) {
  return has_a_clear_winner(measured(Clock::wall, speeds, speeds, noise, rounds), 0.01);
}

TEST(Rounds, ProcessorTimeDecidesOnlyWhereTheWallClockCannot) {
  EXPECT_TRUE(falls_back({1, 1.05}, {1, 1.05}, 0.2));
  EXPECT_FALSE(falls_back({1, 1.05}, {1, 1.05}, 0.005));
}

TEST(Rounds, LessWorkDoesNotExcuseALongerWait) { EXPECT_FALSE(falls_back({1, 0.6}, {1, 1.05}, 0.2)); }

TEST(Rounds, AShorterWaitIsAGainWithoutLessWork) { EXPECT_FALSE(falls_back({1, 1.6}, {1, 1}, 0.2)); }

std::vector<CaseSpeedup> losses_on_a_short_case(double seconds, double speed) {
  const Measurement measurement = measured(Clock::wall, {1 / seconds, speed / seconds}, {1, 1}, 0.01);
  return measurement.losses_of(measurement.sides[1], default_max_slowdown);
}

TEST(Rounds, ALossWithinTheJitterOfAStartDoesNotCount) { EXPECT_THAT(losses_on_a_short_case(0.005, 0.95), IsEmpty()); }

TEST(Rounds, ALossBeyondThatCountsHoweverShortTheCase) {
  EXPECT_EQ(losses_on_a_short_case(0.005, 0.5).size(), 1);
  EXPECT_EQ(losses_on_a_short_case(0.015, 0.95).size(), 1);
}

// Ten cases, each a tenth slower.
std::vector<CaseSpeedup> losses_on_short_cases(double seconds_of_each) {
  const auto side = [](const char* name, double seconds) {
    MeasuredSide made{name, std::vector(10, seconds * 10)};
    for (int i = 0; i < 10; ++i) made.case_seconds[std::to_string(i)] = std::vector(10, seconds);
    return made;
  };
  const Measurement measurement{{side("plain", seconds_of_each), side("pgo", seconds_of_each * 1.1)}, {}};
  return measurement.losses_of(measurement.sides[1], default_max_slowdown);
}

TEST(Rounds, TheSmallLossesOfShortCasesAddUp) {
  EXPECT_THAT(losses_on_short_cases(0.003), ElementsAre(testing::Field(&CaseSpeedup::name, "the workload")));
}

TEST(Rounds, AFewStartsOfAProcessDoNot) { EXPECT_THAT(losses_on_short_cases(0.001), IsEmpty()); }

TEST(Rounds, AShortCaseThatMayBeALossIsInDoubt) {
  EXPECT_TRUE(has_a_case_in_doubt(measured(Clock::wall, {70, 70 * 0.96}, {1, 1}, 0.05)));
}

std::vector<size_t> leavers(const std::vector<double>& speeds, double noise, double spent = 0.1) {
  return sides_that_leave(measured(Clock::wall, speeds, speeds, noise, 8),
                          {spent, 0.01, std::vector<bool>(speeds.size())});
}

TEST(Rounds, ARivalThatHasLostLeaves) { EXPECT_THAT(leavers({1, 1.1, 1.3, 1.3}, 0.01), ElementsAre(1)); }

TEST(Rounds, NoneLeavesWhileTheLeaderMayBeALoss) { EXPECT_THAT(leavers({1, 0.7, 0.95}, 0.01), IsEmpty()); }

TEST(Rounds, LateInTheBudgetADoubtfulLeaderKeepsOneRival) {
  EXPECT_THAT(leavers({1, 0.7, 0.95, 0.9}, 0.01, 0.8), ElementsAre(1));
}

bool confirms_first_rival(const std::vector<double>& speeds, double noise, int rounds = 6) {
  return confirms(measured(Clock::wall, speeds, speeds, noise, rounds), "1", 0.01);
}

TEST(Rounds, AnEarlierWinnerIsConfirmedInSixRounds) {
  EXPECT_TRUE(confirms_first_rival({1, 1.2, 1.2}, 0.005));
  EXPECT_FALSE(confirms_first_rival({1, 1.2, 1.2}, 0.005, 5));
}

TEST(Rounds, NoiseAChallengerOrALostGainReopenTheQuestion) {
  EXPECT_FALSE(confirms_first_rival({1, 1.2}, 0.05));
  EXPECT_FALSE(confirms_first_rival({1, 1.2, 1.25}, 0.005));
  EXPECT_FALSE(confirms_first_rival({1, 1}, 0.005));
}

TEST(Rounds, ADoubtGetsOvertime) {
  const auto rounds = [](bool is_in_doubt) {
    const auto round = [&](const std::vector<size_t>&) { return Round{{1, 1}, 2, is_in_doubt}; };
    return time_in_rounds(2, {.budget = 10, .overtime = 10}, round).value_or(Timings{}).at(1).size();
  };
  EXPECT_EQ(rounds(false), 5);
  EXPECT_EQ(rounds(true), 10);
}

TEST(Rounds, InNoiseTheFieldNarrowsAsTheBudgetRunsOut) {
  EXPECT_THAT(leavers({1, 1.3, 1.3, 1.3, 1.3}, 0.08, 0.1), IsEmpty());
  EXPECT_EQ(leavers({1, 1.3, 1.3, 1.3, 1.3}, 0.08, 0.3).size(), 2);
  EXPECT_EQ(leavers({1, 1.3, 1.3, 1.3, 1.3}, 0.08, 0.5).size(), 3);
}

TEST(Rounds, TheEarlierWinnerLeavesOnlyIfItHasLost) {
  const Measurement measurement = measured(Clock::wall, {1, 1.3, 1.28}, {1, 1, 1}, 0.08, 8);
  const auto leaving = sides_that_leave(measurement, {0.5, 0.01, {false, false, false}});
  ASSERT_EQ(leaving.size(), 1);
  EXPECT_THAT(sides_that_leave(measurement, {0.5, 0.01, {false, false, false}, std::to_string(leaving[0])}), IsEmpty());
}

TEST(Rounds, ASideThatLeftEarlyGetsNoBenefitOfTheDoubt) {
  const Measurement whole{{{"own", {1, 1, 1}}, {"new", {0.8, 1.1, 1.4}}}, {}};
  EXPECT_THAT(whole.losses_of(whole.sides[1], default_max_slowdown), IsEmpty());
  Measurement longer = whole;
  longer.sides[0].seconds.push_back(1);
  EXPECT_EQ(longer.losses_of(longer.sides[1], default_max_slowdown).size(), 1);
}

TEST(Rounds, ASideThatLeftEarlyIsJudgedOnAShortCaseToo) {
  const auto side = [](const char* name, size_t rounds, double long_case, double short_case) {
    return MeasuredSide{
        .stage = name,
        .seconds = std::vector(rounds, long_case + short_case),
        .case_seconds = {{"long", std::vector(rounds, long_case)}, {"short", std::vector(rounds, short_case)}}};
  };
  const Measurement measurement{{side("plain", 20, 1, 0.004), side("pgo", 4, 0.8, 0.015)}, {}};
  EXPECT_THAT(measurement.losses_of(measurement.sides[1], 0.02),
              ElementsAre(testing::Field(&CaseSpeedup::name, "short")));
}

TEST(Rounds, TheTimeOfASideThatLeavesGoesToTheOthers) {
  const auto round = [](const std::vector<size_t>& order) {
    return Round{{1, 1, 1, 1}, static_cast<double>(order.size()), true, false, {1, 2}};
  };
  const Timings timings = time_in_rounds(4, {.budget = 44}, round).value_or(Timings{});
  EXPECT_EQ(timings.at(1).size(), 1);
  EXPECT_EQ(timings.at(3).size(), 21);
}

// The winner, after a budget of so many runs on a machine that disturbs some share of them.
MeasuredSide race(const std::vector<double>& speeds, size_t runs, double noise, double disturbed, unsigned seed) {
  std::mt19937 random(seed);
  std::normal_distribution<double> jitter(0, noise);
  std::uniform_real_distribution<double> chance;
  Measurement measurement{{}, {}, {Clock::cpu}};
  for (size_t i = 0; i < speeds.size(); ++i) measurement.sides.push_back({std::to_string(i)});
  double spent = 0;
  const auto round = [&](const std::vector<size_t>& order) {
    std::vector<WorkloadResult> results(speeds.size());
    for (const size_t side : order) {
      const double seconds =
          std::exp(jitter(random)) * (chance(random) < disturbed ? 1 + chance(random) : 1) / speeds[side];
      results[side].cases = {{1, seconds, seconds}};
    }
    add_round(results, {"test", {Case{}}}, measurement);
    spent += static_cast<double>(order.size()) / static_cast<double>(runs);
    return Round{speeds, static_cast<double>(order.size()), false, false,
                 sides_that_leave(measurement, {spent, 0.01, std::vector<bool>(speeds.size())})};
  };
  time_in_rounds(speeds.size(), {.budget = static_cast<double>(runs), .seed = seed}, round);
  return std::ranges::max(measurement.compared(), {},
                          [](const MeasuredSide& side) { return std::pair(side.seconds.size(), side.speedup.ratio); });
}

TEST(Rounds, TheLuckiestOfFourEqualSidesIsSeldomCalledFaster) {
  int called_faster = 0;
  for (unsigned seed = 0; seed < 1000; ++seed)
    called_faster += verdict_on(race({1, 1, 1, 1, 1}, 23, 0.2, 0, seed).speedup) == Verdict::faster ? 1 : 0;
  EXPECT_LE(called_faster, 25);
}

TEST(Rounds, ADisturbedRunSeldomCostsTheFastestSideTheRace) {
  int won = 0;
  for (unsigned seed = 0; seed < 200; ++seed)
    won += race({1, 1.12, 1.12, 1.12, 1.2}, 80, 0.03, 0.2, seed).stage == "4" ? 1 : 0;
  EXPECT_GE(won, 180);
}

TEST(Rounds, NoiseDrownsAGainOnlyIfTheRoundsAreTooFew) {
  EXPECT_TRUE(drowns_a_gain({1, 1.1}, 20));
  EXPECT_FALSE(drowns_a_gain({1, 1.1}, 100));
  EXPECT_FALSE(drowns_a_gain({1, 1.01}, 3));
}

TEST(Rounds, AClearLeadEndsTheRace) { EXPECT_TRUE(is_settled({1, 1.1, 1.3}, 0.015)); }

TEST(Rounds, ACloseRaceOrAFewRoundsDoNot) {
  EXPECT_FALSE(is_settled({1, 1.3, 1.3}, 0.03));
  EXPECT_FALSE(is_settled({1, 1.1, 1.3}, 0.001, 5));
}

}  // namespace
}  // namespace pgo
