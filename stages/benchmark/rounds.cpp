#include "stages/benchmark/rounds.hpp"

#include <cmath>
#include <numbers>

namespace pgo {
namespace {

// With fewer, a lead is too often luck.
constexpr size_t fewest_rounds_for_a_winner = 12;
constexpr size_t fewest_rounds_to_confirm = 6;
constexpr size_t fewest_rounds_for_a_loser = 8;
constexpr double widest_useful_margin = 0.02;
constexpr double least_lead = 1.01;
// Where the budget is short, two rivals are left after the first of these shares of it, and one after the second.
constexpr double share_for_all = 0.25;
constexpr double share_for_two = 0.35;
constexpr double share_for_all_in_doubt = 0.75;

double geometric_mean(const std::vector<double>& values) {
  double sum = 0;
  for (const double value : values) sum += std::log(value);
  return std::exp(sum / static_cast<double>(values.size()));
}

void add_run(const WorkloadResult& result, const Workload& workload, const TimingMethod& method, MeasuredSide& side) {
  using Clock = TimingMethod::Clock;
  double seconds = 0;
  std::vector<double> scores;
  std::map<std::string, double> by_name;
  for (size_t i = 0; i < result.cases.size(); ++i) {
    const CaseResult& each = result.cases[i];
    // The kernel may round a very short run down to nothing.
    const double own = std::max(1e-6, method.clock == Clock::cpu ? each.processor_seconds : each.seconds);
    seconds += own;
    scores.insert(scores.end(), each.scores.begin(), each.scores.end());
    if (method.clock != Clock::score)
      by_name[workload.cases[i].name] += own;
    else if (!each.scores.empty())
      by_name[workload.cases[i].name] += std::pow(geometric_mean(each.scores), method.higher_is_better ? -1 : 1);
  }
  side.seconds.push_back(seconds);
  if (!scores.empty()) side.scores.push_back(geometric_mean(scores));
  for (const auto& [name, cost] : by_name) side.case_seconds[name].push_back(cost);
}

// The compared sides that have run in every round.
std::vector<size_t> field_of(const Measurement& measurement) {
  std::vector<size_t> field;
  for (size_t side = 1; side < measurement.sides.size(); ++side) {
    if (!measurement.has_left_early(measurement.sides[side])) field.push_back(side);
  }
  return field;
}

double widest_margin(const Measurement& measurement) {
  double widest = 0;
  for (const size_t side : field_of(measurement)) widest = std::max(widest, measurement.sides[side].speedup.margin());
  return widest;
}

// For ranking sides after a few rounds, when one disturbed run would still decide a mean. A disturbance only ever adds
// time, so this goes by the quicker half of the runs.
double undisturbed_speedup(const Measurement& measurement, const MeasuredSide& side) {
  if (side.seconds.size() >= fewest_rounds_to_trim) return side.speedup.ratio;
  const auto quicker_half = [&](const MeasuredSide& each) {
    std::vector<double> costs = measurement.costs(each);
    std::ranges::sort(costs);
    costs.resize((costs.size() + 1) / 2);
    return geometric_mean(costs);
  };
  return quicker_half(measurement.reference()) / quicker_half(side);
}

bool is_known_and_safe(const Measurement& measurement, const MeasuredSide& side, double precision) {
  const auto is_safe = [](const CaseSpeedup& each) { return each.speedup.low >= each.limit; };
  return side.speedup.margin() <= 2 * precision && std::ranges::all_of(measurement.cases_of(side), is_safe);
}

// How many rivals can stay, if the leader's gain is to be known by the end.
size_t affordable_rivals(const MeasuredSide& leader, const Standing& standing) {
  const double spent = standing.share_of_budget_spent;
  // The margin shrinks with the square root of the time.
  if (spent < share_for_all || leader.speedup.margin() * std::sqrt(spent) <= 2 * standing.precision) return SIZE_MAX;
  return spent < share_for_two ? 2 : 1;
}

}  // namespace

void add_round(const std::vector<WorkloadResult>& results, const Workload& workload, Measurement& measurement) {
  for (size_t i = 0; i < results.size(); ++i) {
    if (!results[i].cases.empty()) add_run(results[i], workload, measurement.method, measurement.sides[i]);
  }
  if (measurement.reference().seconds.size() < 2) return;
  for (auto& side : measurement.sides) side.speedup = measurement.gain_of(side);
}

bool has_a_case_in_doubt(const Measurement& measurement) {
  if (measurement.reference().seconds.size() < fewest_rounds) return false;
  const auto is_open = [](const CaseSpeedup& each) {
    return each.is_suspect() && each.speedup.low < each.limit && each.speedup.high >= each.limit;
  };
  return std::ranges::any_of(measurement.compared(), [&](const MeasuredSide& side) {
    return !measurement.has_left_early(side) && std::ranges::any_of(measurement.cases_of(side), is_open);
  });
}

bool has_a_clear_winner(const Measurement& measurement, double precision) {
  if (measurement.reference().seconds.size() < fewest_rounds_for_a_winner) return false;
  const MeasuredSide& leader = measurement.sides[std::ranges::max(
      field_of(measurement), {}, [&](size_t side) { return measurement.sides[side].speedup.ratio; })];
  const auto is_decided = [&](const MeasuredSide& side) {
    const Speedup lead = measurement.speedup_of(leader, side);
    return measurement.has_left_early(side) || lead.low > 1 || lead.margin() <= precision;
  };
  return is_known_and_safe(measurement, leader, precision) && std::ranges::all_of(measurement.sides, is_decided);
}

bool confirms(const Measurement& measurement, const std::string& earlier_winner, double precision) {
  const MeasuredSide* winner = measurement.find(earlier_winner);
  if (winner == nullptr || winner->seconds.size() < fewest_rounds_to_confirm) return false;
  const auto seems_ahead = [&](const MeasuredSide& side) {
    return side.speedup.ratio > winner->speedup.ratio * least_lead;
  };
  return winner->speedup.low > least_lead && is_known_and_safe(measurement, *winner, precision) &&
         std::ranges::none_of(measurement.compared(), seems_ahead);
}

std::vector<size_t> sides_that_leave(const Measurement& measurement, const Standing& standing) {
  const size_t rounds = measurement.reference().seconds.size();
  if (rounds < fewest_rounds) return {};
  std::vector<size_t> field = field_of(measurement);
  std::ranges::sort(field, std::greater(), [&](size_t side) {
    return undisturbed_speedup(measurement, measurement.sides[side]) /
           (standing.must_be_clearly_faster.at(side) ? 1 + widest_useful_margin : 1);
  });
  const MeasuredSide& leader = measurement.sides[field.at(0)];
  const auto may_lose_a_case = [&](size_t side) {
    return std::ranges::any_of(measurement.cases_of(measurement.sides[side]), &CaseSpeedup::is_suspect);
  };
  // Any other may then be needed. Late in the budget, the safest of them stays, and the rounds go to that question.
  const bool is_in_doubt = may_lose_a_case(field[0]);
  if (is_in_doubt && standing.share_of_budget_spent < share_for_all_in_doubt) return {};
  if (const auto safest = std::ranges::find_if_not(field, may_lose_a_case); is_in_doubt && safest != field.end())
    std::iter_swap(field.begin() + 1, safest);
  const size_t room = is_in_doubt ? 2 : affordable_rivals(leader, standing);

  std::vector<size_t> leaving;
  for (size_t place = 1; place < field.size(); ++place) {
    const bool has_lost = !is_in_doubt && rounds >= fewest_rounds_for_a_loser &&
                          measurement.speedup_of(leader, measurement.sides[field[place]]).low > least_lead;
    const bool is_too_many = place >= room && measurement.sides[field[place]].stage != standing.earlier_winner;
    if (has_lost || is_too_many) leaving.push_back(field[place]);
  }
  return leaving;
}

bool drowns_a_gain(const std::vector<double>& seconds, double rounds) {
  const auto [least, most] = std::ranges::minmax(seconds);
  // A few runs span about two standard deviations, and an interval reaches two of a ratio's.
  const double margin =
      std::log(most / least) * std::numbers::sqrt2 / std::sqrt(std::max<double>(rounds, fewest_rounds));
  return margin > widest_useful_margin;
}

bool processor_time_tells_more(const Measurement& by_wall, const Measurement& by_processor) {
  // Where the wall clock has measured a longer wait, or a gain that is not one of work, it is right.
  const auto is_settled_otherwise = [&](const MeasuredSide& side) {
    const auto is_slower = [](const CaseSpeedup& each) { return each.is_suspect() && each.speedup.high < 1; };
    if (by_wall.has_left_early(side)) return false;
    return side.speedup.high < 1 || std::ranges::any_of(by_wall.cases_of(side), is_slower) ||
           side.speedup.low > std::max(1.0, by_processor.find(side.stage)->speedup.high);
  };
  return widest_margin(by_wall) > std::max(widest_useful_margin, widest_margin(by_processor)) &&
         !by_processor.is_too_short() && std::ranges::none_of(by_wall.compared(), is_settled_otherwise);
}

}  // namespace pgo
