#include "stages/tune/search.hpp"

namespace pgo {
namespace {

using Fate = LeverResult::Fate;

// The chance that a search keeps any lever that does nothing. The duels share it.
constexpr double risk = 0.04;
// Merely moving code about changes its speed by some tenths of a percent.
constexpr double least_gain = 1.005;
constexpr double least_gain_to_offer = 1.02;
constexpr double least_share_to_offer = 0.08;

// With fewer rounds, not even winning every one would rule out luck.
constexpr size_t first_duel_rounds = 14;
constexpr size_t most_duel_rounds = 80;
constexpr size_t most_heat_rounds = 10;

// For a lever's heats and its duel.
constexpr size_t rounds_to_judge_a_lever = first_duel_rounds + (3 * fewest_rounds);

// Of the budget.
constexpr double share_for_single_levers = 0.35;
constexpr double share_for_a_heat = 0.07;

class Search {
 public:
  Search(const Levers& levers, const SearchPlan& plan, Arena& arena) : levers_(levers), plan_(plan), arena_(arena) {
    for (const auto& lever : levers) choice_.results.push_back({lever.name});
  }

  TuningChoice run() {
    Strings contenders = race_singly(prepare_single_levers());
    // BOLT runs on the result of the other levers, so it is tried last and never raced alone.
    for (const auto& lever : levers_) {
      if (lever.variant.bolt_flags && lever.obstacle.empty()) contenders.push_back(lever.name);
    }
    // Whatever time is left then goes to the levers that had none at first.
    const size_t promising = contenders.size();
    append(contenders, std::exchange(passed_over_, {}));
    const double risk_per_duel = risk / static_cast<double>(std::max<size_t>(1, contenders.size()));
    for (size_t i = 0; i < contenders.size(); ++i)
      duel(contenders[i], i < promising ? promising - i : 2, risk_per_duel);
    choice_.ran_out_of_time = !passed_over_.empty();
    race_singly(prepare_offers());
    return choice_;
  }

 private:
  LeverResult& result_of(const std::string& name) {
    return *std::ranges::find(choice_.results, name, &LeverResult::name);
  }

  void settle(const std::string& name, Fate fate, std::string reason = {}) {
    result_of(name).fate = fate;
    result_of(name).reason = std::move(reason);
  }

  void pass_over(const std::string& name) {
    settle(name, Fate::untried, "the budget had no room for it");
    result_of(name).lacked_time = true;
    if (lever_named(levers_, name).is_allowed_by(allow_)) passed_over_.push_back(name);
  }

  bool is_in(const std::string& name, const Strings& candidate) {
    std::string objection = arena_.prepare(candidate);
    if (objection.empty()) return true;
    settle(name, Fate::out, std::move(objection));
    return false;
  }

  size_t rounds_within(double seconds, size_t sides) const {
    return static_cast<size_t>(std::max(0.0, seconds) / (arena_.seconds_per_run() * static_cast<double>(sides)));
  }

  bool has_room(const Strings& candidate, size_t rounds) const {
    return rounds_within(budget_ - arena_.seconds_spent() - arena_.seconds_to_prepare(candidate), 2) >= rounds;
  }

  // No lever is built that could not be judged too.
  Strings prepare_single_levers() {
    Strings made;
    for (const auto& lever : levers_) {
      if (!lever.is_allowed_by(allow_)) continue;
      const double spent_with_it = arena_.seconds_spent() + arena_.seconds_to_prepare({lever.name});
      if (!lever.obstacle.empty())
        settle(lever.name, Fate::untried, lever.obstacle);
      else if (lever.variant.bolt_flags)
        continue;
      else if (!has_room({lever.name}, rounds_to_judge_a_lever) ||
               (!made.empty() && spent_with_it > budget_ * share_for_single_levers))
        pass_over(lever.name);
      else if (is_in(lever.name, {lever.name}))
        made.push_back(lever.name);
    }
    return made;
  }

  std::string reason_not_to_offer(const Lever& lever, const Strings& made) const {
    if (!lever.obstacle.empty()) return lever.obstacle;
    if (!lever.variant.compilation().empty()) return "it is not allowed";
    if (plan_.time && lever.share_of_time && lever.share_of_time(*plan_.time) < least_share_to_offer)
      return "too little time goes to what it speeds up";
    const auto is_alike = [&](const std::string& name) { return lever_named(levers_, name).needs == lever.needs; };
    const bool is_a_second = lever.needs.size() > 1 || std::ranges::any_of(made, is_alike);
    return plan_.is_in_a_race && is_a_second ? "a race measures one offer of each kind" : "";
  }

  // A race has little time, so what takes no build comes on top there. Elsewhere, no offer goes before an allowed
  // lever.
  bool has_room_for_offer(const std::string& name, size_t others) const {
    if (plan_.is_in_a_race && arena_.seconds_to_prepare({name}) == 0) return true;
    return (plan_.is_in_a_race || !choice_.ran_out_of_time) && has_room({name}, (others + 2) * 2 * fewest_rounds);
  }

  Strings prepare_offers() {
    Strings made;
    for (const auto& lever : levers_) {
      if (lever.is_allowed_by(allow_)) continue;
      if (std::string reason = reason_not_to_offer(lever, made); !reason.empty())
        settle(lever.name, Fate::untried, std::move(reason));
      else if (!has_room_for_offer(lever.name, made.size()))
        pass_over(lever.name);
      else if (is_in(lever.name, {lever.name}))
        made.push_back(lever.name);
    }
    return made;
  }

  // Two heats, each of which drops the losers. Returns the allowed ones that are left, the best first.
  Strings race_singly(Strings field) {
    std::map<std::string, Timings> pairs;
    for (const double needed : {1 / least_gain, least_gain}) {
      Timings timings;
      for (size_t before = SIZE_MAX; timings.empty() && !field.empty() && field.size() < before;) {
        before = field.size();
        std::vector<Strings> sides{{}};
        for (const auto& name : field) sides.push_back({name});
        timings = arena_.race(sides, std::clamp(rounds_within(budget_ * share_for_a_heat, sides.size()), fewest_rounds,
                                                most_heat_rounds));
        if (timings.empty()) std::erase_if(field, [&](const std::string& name) { return !is_in(name, {name}); });
      }
      if (timings.empty()) return {};
      for (size_t i = 0; i < field.size(); ++i) {
        Timings& pair = pairs[field[i]];
        extend(pair, {timings[0], timings[i + 1]});
        result_of(field[i]).speedup = estimate_speedup(pair[0], pair[1]);
        settle(field[i], Fate::dropped, "it gave no measurable gain");
      }
      std::erase_if(field, [&](const std::string& name) { return gain_of(name).ratio < needed; });
    }
    std::erase_if(field, [&](const std::string& name) {
      if (lever_named(levers_, name).is_allowed_by(allow_)) return false;
      if (gain_of(name).low > 1 && gain_of(name).ratio >= least_gain_to_offer)
        settle(name, Fate::offered, "it is not allowed");
      return true;
    });
    std::ranges::sort(field, std::greater(), [&](const std::string& name) { return gain_of(name).ratio; });
    return field;
  }

  Speedup gain_of(const std::string& name) { return result_of(name).speedup.value_or(Speedup{}); }

  static void extend(Timings& timings, const Timings& more) {
    timings.resize(more.size());
    for (size_t side = 0; side < more.size(); ++side)
      timings[side].insert(timings[side].end(), more[side].begin(), more[side].end());
  }

  // The best candidate with this lever, in place of any other of its group.
  Strings challenger_with(const Lever& lever) const {
    Strings names;
    for (const auto& other : levers_) {
      const bool is_rival = !lever.group.empty() && other.group == lever.group;
      if (other.name == lever.name || (has(choice_.levers, other.name) && !is_rival)) names.push_back(other.name);
    }
    return names;
  }

  // Whether a clearly faster lever of the same group is kept already. A duel would then waste the budget.
  bool is_outclassed(const Lever& lever) {
    return !lever.variant.bolt_flags && !lever.group.empty() && result_of(lever.name).speedup &&
           std::ranges::any_of(choice_.levers, [&](const std::string& name) {
             return lever_named(levers_, name).group == lever.group &&
                    gain_of(lever.name).ratio < gain_of(name).ratio / least_gain_to_offer;
           });
  }

  void duel(const std::string& name, size_t duels_left, double risk_per_duel) {
    const Lever& lever = lever_named(levers_, name);
    const Strings challenger = challenger_with(lever);
    if (plan_.is_in_a_race && choice_.levers.empty() && lever.variant.bolt_flags &&
        !lever.variant.without_jump_tables) {
      settle(name, Fate::untried, "another stage tries BOLT");
      return;
    }
    if (is_outclassed(lever)) {
      settle(name, Fate::dropped, "another of its kind is faster");
      return;
    }
    if (!has_room(challenger, first_duel_rounds)) {
      pass_over(name);
      return;
    }
    // A clear case ends after the first look. Each of the two looks gets half of the risk.
    Timings timings;
    for (size_t rounds = first_duel_rounds, looks = 0; looks < 2 && rounds >= fewest_rounds; ++looks) {
      if (!is_in(name, challenger)) return;
      const Timings more = arena_.race({choice_.levers, challenger}, rounds);
      if (more.empty()) {
        if (is_in(name, challenger)) settle(name, Fate::out, "the race failed");
        return;
      }
      extend(timings, more);
      const Speedup speedup = result_of(name).speedup.emplace(estimate_speedup(timings[0], timings[1]));
      if (speedup.ratio >= least_gain && chance_of_luck(timings[0], timings[1]) <= risk_per_duel / 2) {
        for (const auto& replaced : choice_.levers) {
          if (!has(challenger, replaced)) settle(replaced, Fate::dropped, name + " is faster");
        }
        choice_.levers = challenger;
        settle(name, Fate::kept);
        return;
      }
      if (speedup.ratio < 1 || speedup.high < least_gain) break;
      // Half of a fair share is left for making the later candidates.
      const double fair_share = (budget_ - arena_.seconds_spent()) / static_cast<double>(duels_left);
      rounds = std::min(rounds_within(duels_left == 1 ? fair_share : fair_share / 2, 2),
                        most_duel_rounds - first_duel_rounds);
    }
    settle(name, Fate::dropped, "it gave no measurable gain");
  }

  const Levers& levers_;
  const SearchPlan& plan_;
  const Strings& allow_ = plan_.allow;
  const double budget_ = plan_.budget;
  Arena& arena_;
  TuningChoice choice_;
  Strings passed_over_;
};

}  // namespace

Json LeverResult::to_json() const {
  constexpr std::array fates{"kept", "dropped", "offered", "out", "untried"};
  Json json = Json::object({{"name", name}, {"fate", fates.at(static_cast<size_t>(fate))}, {"reason", reason}});
  if (speedup)
    json.set_all(Json::object({{"speedup", speedup->ratio}, {"low", speedup->low}, {"high", speedup->high}}));
  return json;
}

TuningChoice search_levers(const Levers& levers, const SearchPlan& plan, Arena& arena) {
  return Search(levers, plan, arena).run();
}

}  // namespace pgo
