#include "stages/benchmark/rounds.hpp"

#include <cmath>

namespace pgo {
namespace {

// With fewer, a lead is too often luck.
constexpr size_t fewest_rounds_for_a_winner = 12;
constexpr double widest_useful_margin = 0.02;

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

bool straddles_the_limit(const CaseSpeedup& each) {
  return each.speedup.low < 1 - default_max_slowdown && each.speedup.high >= 1 - default_max_slowdown;
}

double widest_margin(const Measurement& measurement) {
  double widest = 0;
  for (const auto& side : measurement.compared()) widest = std::max(widest, side.speedup.margin());
  return widest;
}

}  // namespace

void add_round(const std::vector<WorkloadResult>& results, const Workload& workload, Measurement& measurement) {
  for (size_t i = 0; i < results.size(); ++i) add_run(results[i], workload, measurement.method, measurement.sides[i]);
  if (measurement.reference().seconds.size() < 2) return;
  for (auto& side : measurement.sides) side.speedup = measurement.speedup_of(side, measurement.reference());
}

bool has_a_case_in_doubt(const Measurement& measurement) {
  if (measurement.reference().seconds.size() < fewest_rounds) return false;
  const auto is_open = [](const CaseSpeedup& each) {
    return each.speedup.ratio < 1 - (default_max_slowdown / 2) && straddles_the_limit(each);
  };
  return std::ranges::any_of(measurement.compared(), [&](const MeasuredSide& side) {
    return std::ranges::any_of(measurement.cases_of(side), is_open);
  });
}

bool has_a_clear_winner(const Measurement& measurement, double precision) {
  if (measurement.reference().seconds.size() < fewest_rounds_for_a_winner) return false;
  const auto& leader =
      *std::ranges::max_element(measurement.compared(), {}, [](const auto& side) { return side.speedup.ratio; });
  const auto is_decided = [&](const MeasuredSide& side) {
    const Speedup lead = measurement.speedup_of(leader, side);
    return lead.low > 1 || lead.margin() <= precision;
  };
  const auto is_safe = [](const CaseSpeedup& each) { return each.speedup.low >= 1 - default_max_slowdown; };
  return leader.speedup.margin() <= 2 * precision && std::ranges::all_of(measurement.sides, is_decided) &&
         std::ranges::all_of(measurement.cases_of(leader), is_safe);
}

bool processor_time_tells_more(const Measurement& by_wall, const Measurement& by_processor) {
  // Where the wall clock has measured a longer wait, or a gain that is not one of work, it is right.
  const auto is_settled_otherwise = [&](const MeasuredSide& side) {
    const auto is_slower = [](const CaseSpeedup& each) { return each.speedup.high < 1; };
    return side.speedup.high < 1 || std::ranges::any_of(by_wall.cases_of(side), is_slower) ||
           side.speedup.low > std::max(1.0, by_processor.find(side.stage)->speedup.high);
  };
  return widest_margin(by_wall) > std::max(widest_useful_margin, widest_margin(by_processor)) &&
         !by_processor.is_too_short() && std::ranges::none_of(by_wall.compared(), is_settled_otherwise);
}

}  // namespace pgo
