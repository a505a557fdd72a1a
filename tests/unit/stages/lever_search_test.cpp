// The search's reasoning, on candidates whose true speed is known.
#include <cmath>
#include <random>

#include "stages/tune/search.hpp"
#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

using Fate = LeverResult::Fate;

// A run of the start takes a second, with noise of 2% and some spikes.
class FakeArena : public Arena {
 public:
  FakeArena(std::map<std::string, double> gains, unsigned seed) : gains_(std::move(gains)), random_(seed) {}

  std::string prepare(const Strings& candidate) override {
    spent_ += seconds_to_prepare(candidate);
    made_.insert(candidate);
    return has(candidate, "broken") ? "its output differs" : "";
  }

  Timings race(const std::vector<Strings>& candidates, size_t rounds) override {
    Timings timings;
    for (const auto& candidate : candidates) {
      double cost = 1;
      for (const auto& name : candidate) cost /= gains_.contains(name) ? gains_.at(name) : 1;
      timings.emplace_back();
      for (size_t i = 0; i < rounds; ++i) {
        const double spike = random_() % 15 == 0 ? 1.3 : 1;
        spent_ += timings.back().emplace_back(cost * spike * std::exp(noise_(random_)));
      }
    }
    return timings;
  }

  double seconds_spent() const override { return spent_; }
  double seconds_per_run() const override { return 1; }
  double seconds_to_prepare(const Strings& candidate) const override {
    return made_.contains(candidate) || join(candidate, "").starts_with("quick") ? 0 : 5;
  }

 private:
  std::map<std::string, double> gains_;
  std::mt19937 random_;
  std::normal_distribution<double> noise_{0, 0.02};
  std::set<Strings> made_;
  double spent_ = 0;
};

Fate fate_of(const TuningChoice& choice, const std::string& name) {
  return std::ranges::find(choice.results, name, &LeverResult::name)->fate;
}

TEST(LeverSearch, KeepsALeverThatDoesNothingInAtMostOneRunOfTwenty) {
  Levers levers;
  for (int i = 0; i < 12; ++i) levers.push_back({.name = std::to_string(i), .variant = {}});
  levers.push_back({.name = "bolt", .variant = {.bolt_flags = Strings{}}});
  constexpr unsigned runs = 400;
  unsigned fooled = 0;
  for (unsigned seed = 0; seed < runs; ++seed) {
    FakeArena arena({}, seed);
    if (!search_levers(levers, {{}, 1200}, arena).levers.empty()) ++fooled;
  }
  EXPECT_LE(fooled, runs / 20);
}

TEST(LeverSearch, CombinesWinnersAndAccountsForEveryLever) {
  const Levers levers{{.name = "good-heap", .variant = {}, .group = "heap", .needs = {"allocator"}},
                      {.name = "best-heap", .variant = {}, .group = "heap", .needs = {"allocator"}},
                      {.name = "forbidden", .variant = {}, .needs = {"static"}},
                      {.name = "lto", .variant = {.lto = "full"}},
                      {.name = "harmful", .variant = {}},
                      {.name = "broken", .variant = {}},
                      {.name = "impossible", .variant = {}, .obstacle = "it is not installed"}};
  FakeArena arena({{"good-heap", 1.1}, {"best-heap", 1.3}, {"forbidden", 1.2}, {"lto", 1.06}, {"harmful", 0.9}}, 1);
  const TuningChoice choice = search_levers(levers, {{"allocator"}, 600}, arena);
  EXPECT_THAT(choice.levers, ElementsAre("best-heap", "lto"));
  EXPECT_EQ(fate_of(choice, "good-heap"), Fate::dropped);
  EXPECT_EQ(fate_of(choice, "forbidden"), Fate::offered);
  EXPECT_EQ(fate_of(choice, "harmful"), Fate::dropped);
  EXPECT_EQ(fate_of(choice, "broken"), Fate::out);
  EXPECT_EQ(fate_of(choice, "impossible"), Fate::untried);
  EXPECT_FALSE(choice.ran_out_of_time);
}

TEST(LeverSearch, OffersOnlyWhatTheTimeCallsFor) {
  const Levers levers{{.name = "heap", .variant = {}, .needs = {"allocator"}, .share_of_time = &TimeSplit::allocator},
                      {.name = "static", .variant = {}, .needs = {"static"}, .share_of_time = &TimeSplit::libraries}};
  FakeArena arena({{"heap", 1.2}, {"static", 1.2}}, 1);
  const TuningChoice choice =
      search_levers(levers, {.budget = 600, .time = TimeSplit{.stage = "", .own = 0.7, .allocator = 0.3}}, arena);
  EXPECT_EQ(fate_of(choice, "heap"), Fate::offered);
  EXPECT_EQ(fate_of(choice, "static"), Fate::untried);
}

TEST(LeverSearch, ARaceWithNoTimeLeftMeasuresOneOfferOfEachKindThatTakesNoBuild) {
  const Levers levers{{.name = "quick-first", .variant = {}, .needs = {"allocator"}},
                      {.name = "quick-second", .variant = {}, .needs = {"allocator"}},
                      {.name = "quick-other", .variant = {}, .needs = {"huge-pages"}},
                      {.name = "built", .variant = {}, .needs = {"static"}}};
  FakeArena arena({{"quick-first", 1.4}, {"quick-second", 1.4}, {"quick-other", 1.4}, {"built", 1.4}}, 1);
  const TuningChoice choice = search_levers(levers, {.budget = 1, .is_in_a_race = true}, arena);
  EXPECT_EQ(fate_of(choice, "quick-first"), Fate::offered);
  EXPECT_EQ(fate_of(choice, "quick-second"), Fate::untried);
  EXPECT_EQ(fate_of(choice, "quick-other"), Fate::offered);
  EXPECT_EQ(fate_of(choice, "built"), Fate::untried);
}

TEST(LeverSearch, SpendsNothingOnAnOfferWhileAnAllowedLeverIsUntried) {
  const Levers levers{{.name = "lto", .variant = {}}, {.name = "static", .variant = {}, .needs = {"static"}}};
  for (int budget = 1; budget < 80; ++budget) {
    FakeArena arena({{"static", 1.4}}, 1);
    const TuningChoice choice = search_levers(levers, {.budget = static_cast<double>(budget)}, arena);
    EXPECT_TRUE(fate_of(choice, "lto") != Fate::untried || fate_of(choice, "static") == Fate::untried) << budget;
  }
}

TEST(LeverSearch, BuildsNoLeverThatItHasNoTimeToJudge) {
  const Levers levers{{.name = "good", .variant = {}}};
  for (int budget = 1; budget < 80; ++budget) {
    FakeArena arena({{"good", 1.5}}, 1);
    const TuningChoice choice = search_levers(levers, {{}, static_cast<double>(budget)}, arena);
    EXPECT_EQ(arena.seconds_spent() > 0, !choice.levers.empty()) << budget;
  }
}

TEST(LeverSearch, KeepsToItsBudget) {
  Levers levers;
  std::map<std::string, double> gains;
  for (int i = 0; i < 15; ++i) {
    levers.push_back({.name = std::to_string(i), .variant = {}});
    gains[levers.back().name] = 1.015;
  }
  for (const double budget : {10, 100, 200, 300}) {
    FakeArena arena(gains, 2);
    EXPECT_TRUE(search_levers(levers, {{}, budget}, arena).ran_out_of_time) << budget;
    EXPECT_LE(arena.seconds_spent(), budget * 1.05);
  }
}

}  // namespace
}  // namespace pgo
