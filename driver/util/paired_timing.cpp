#include "driver/util/paired_timing.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <random>
#include <span>

namespace pgo {
namespace {

// Two copies of one file lie in different physical pages, and differ by about this much however often they are timed.
constexpr double placement_margin = 0.003;
// An interval from fewer rounds is often tight by luck, and stopping on it would overstate the confidence.
constexpr size_t fewest_rounds_to_stop_early = 20;
constexpr size_t most_rounds = 500;

// The chance that Student's t lies within `bound` of zero. For whole degrees of freedom this is a finite series.
double t_coverage(double bound, size_t freedom) {
  const double angle = std::atan(bound / std::sqrt(static_cast<double>(freedom)));
  const bool is_odd = freedom % 2 == 1;
  double sum = 0;
  double term = is_odd ? std::cos(angle) : 1;
  for (size_t k = is_odd ? 3 : 2; k <= freedom; k += 2) {
    sum += term;
    term *= std::pow(std::cos(angle), 2) * static_cast<double>(k - 1) / static_cast<double>(k);
  }
  return is_odd ? (angle + (std::sin(angle) * sum)) * 2 / std::numbers::pi : std::sin(angle) * sum;
}

double t_quantile(size_t freedom, double coverage) {
  double low = 0;
  double high = 1e4;
  while (high - low > 1e-5) (t_coverage((low + high) / 2, freedom) < coverage ? low : high) = (low + high) / 2;
  return high;
}

bool is_tight(const Timings& timings, const std::vector<size_t>& sides, double precision) {
  return std::ranges::all_of(sides, [&](size_t side) {
    return side == 0 || estimate_speedup(timings[0], timings[side]).margin() <= precision;
  });
}

// The log ratios of the rounds, in their order, with the tails clamped. A trimmed mean's spread comes from these.
struct TrimmedLogs {
  double mean = 0;
  std::vector<double> clamped;
};

size_t cut_from_each_end(size_t count) { return count < fewest_rounds_to_trim ? 0 : count / 5; }

TrimmedLogs trimmed_logs(const PairedCosts& costs, size_t count) {
  std::vector<double> logs(count);
  for (size_t i = 0; i < count; ++i) logs[i] = std::log(costs.reference[i] / costs.candidate[i]);
  std::vector<double> sorted = logs;
  std::ranges::sort(sorted);
  const size_t cut = cut_from_each_end(count);
  const auto kept = std::span(sorted).subspan(cut, count - (2 * cut));
  for (double& value : logs) value = std::clamp(value, kept.front(), kept.back());
  return {std::accumulate(kept.begin(), kept.end(), 0.0) / static_cast<double>(kept.size()), logs};
}

// How far the interval of a trimmed mean reaches.
double reach_of(const std::vector<double>& clamped, double comparisons) {
  const size_t freedom = clamped.size() - (2 * cut_from_each_end(clamped.size())) - 1;
  const double centre = std::accumulate(clamped.begin(), clamped.end(), 0.0) / static_cast<double>(clamped.size());
  double squares = 0;
  for (const double value : clamped) squares += (value - centre) * (value - centre);
  const double error = std::sqrt(squares / static_cast<double>((freedom + 1) * freedom));
  return std::hypot(t_quantile(freedom, 1 - (0.05 / comparisons)) * error, placement_margin);
}

}  // namespace

Speedup estimate_speedup(const std::vector<double>& reference, const std::vector<double>& candidate,
                         double comparisons) {
  return estimate_total_speedup({{reference, candidate}}, comparisons);
}

Speedup estimate_total_speedup(const std::vector<PairedCosts>& parts, double comparisons) {
  size_t count = SIZE_MAX;
  for (const auto& part : parts) count = std::min({count, part.reference.size(), part.candidate.size()});
  double reference = 0;
  double candidate = 0;
  std::vector<double> clamped(count);
  for (const auto& part : parts) {
    const TrimmedLogs logs = trimmed_logs(part, count);
    const double cost = median(part.reference);
    reference += cost;
    const double candidates_cost = cost / std::exp(logs.mean);
    candidate += candidates_cost;
    for (size_t i = 0; i < count; ++i) clamped[i] += candidates_cost * logs.clamped[i];
  }
  for (double& value : clamped) value /= candidate;
  const double ratio = reference / candidate;
  const double reach = std::exp(reach_of(clamped, comparisons));
  return {ratio, ratio / reach, ratio * reach};
}

double chance_of_luck(const std::vector<double>& reference, const std::vector<double>& candidate) {
  std::vector<double> gains;
  gains.reserve(reference.size());
  for (size_t i = 0; i < reference.size(); ++i) gains.push_back(std::log(reference[i] / candidate.at(i)));
  std::ranges::sort(gains, {}, [](double gain) { return std::abs(gain); });
  double ranks_of_wins = 0;
  for (size_t i = 0; i < gains.size(); ++i) ranks_of_wins += gains[i] > 0 ? static_cast<double>(i + 1) : 0;
  const auto n = static_cast<double>(gains.size());
  const double excess = ranks_of_wins - 0.5 - (n * (n + 1) / 4);
  return std::erfc(excess / std::sqrt(n * (n + 1) * ((2 * n) + 1) / 12)) / 2;
}

std::optional<Timings> time_in_rounds(size_t sides, const TimingPlan& plan,
                                      const std::function<std::optional<Round>(const std::vector<size_t>&)>& measure,
                                      const std::function<void(size_t, size_t)>& expected) {
  Timings timings(sides);
  std::vector<size_t> order(sides);
  std::iota(order.begin(), order.end(), 0);
  std::mt19937_64 random(plan.seed);
  double spent = 0;
  size_t runs = 0;
  for (size_t done = 0, total = plan.rounds != 0 ? plan.rounds : fewest_rounds; done < total;) {
    if (expected) expected(done, total);
    std::ranges::shuffle(order, random);
    const std::optional<Round> round = measure(order);
    if (!round) return std::nullopt;
    for (const size_t side : order) timings[side].push_back(round->costs.at(side));
    spent += round->seconds;
    runs += order.size();
    ++done;
    for (const size_t side : round->leaving) std::erase(order, side);
    if (plan.rounds != 0) continue;
    if (round->is_settled && !round->is_in_doubt) break;
    if (done >= fewest_rounds_to_stop_early && !round->is_in_doubt && is_tight(timings, order, plan.precision)) break;
    const double per_round = spent / static_cast<double>(runs) * static_cast<double>(order.size());
    const double budget = plan.budget + (round->is_in_doubt ? plan.overtime : 0);
    const double affordable = static_cast<double>(done) + ((budget - spent) / per_round);
    total = static_cast<size_t>(std::clamp<double>(affordable, fewest_rounds, most_rounds));
  }
  return timings;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values.at((values.size() - 1) / 2) + values.at(values.size() / 2)) / 2;
}

}  // namespace pgo
