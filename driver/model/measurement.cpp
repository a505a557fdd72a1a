#include "driver/model/measurement.hpp"

#include <algorithm>

namespace pgo {
namespace {

using Clock = TimingMethod::Clock;

// An interval that holds 1 and is no wider than this rules out any gain worth having.
constexpr double narrow_margin = 0.02;
// A short case mostly times the start of a process, so only a large and steady loss counts.
constexpr double least_loss_of_a_short_case = 0.1;
constexpr double start_up_jitter = 0.001;

std::vector<double> numbers_in(const Json& list) {
  std::vector<double> numbers;
  for (const auto& item : list.items()) numbers.push_back(item.number());
  return numbers;
}

Json figures_of(const MeasuredSide& side) {
  Json json = Json::object(
      {{"seconds", median(side.seconds)}, {"peak_bytes", side.peak_bytes}, {"size_bytes", side.size_bytes}});
  if (!side.scores.empty()) json.set("score", median(side.scores));
  return json;
}

Json json_of(const Speedup& speedup) {
  return Json::object({{"speedup", speedup.ratio},
                       {"low", speedup.low},
                       {"high", speedup.high},
                       {"verdict", to_string(verdict_on(speedup))}});
}

TimingMethod read_method(const Json& json) {
  TimingMethod method{Clock::wall, json["shares_core"].boolean(), json["reason"].text(),
                      json["higher_is_better"].boolean(), json["pins_server"].boolean()};
  for (const Clock clock : {Clock::cpu, Clock::score}) {
    if (json["clock"].text() == to_string(clock)) method.clock = clock;
  }
  return method;
}

}  // namespace

std::string_view to_string(Verdict verdict) {
  constexpr std::array names{"faster", "slower", "same", "unclear"};
  return names.at(static_cast<size_t>(verdict));
}

Verdict verdict_on(const Speedup& speedup) {
  if (speedup.low > 1) return Verdict::faster;
  if (speedup.high < 1) return Verdict::slower;
  return speedup.margin() <= narrow_margin ? Verdict::same : Verdict::unclear;
}

std::string_view to_string(Clock clock) {
  constexpr std::array names{"wall", "cpu", "score"};
  return names.at(static_cast<size_t>(clock));
}

std::string TimingMethod::describe() const {
  constexpr std::array clocks{"wall time", "processor time", "the workload's own score"};
  return fmt::format("{}{}{}", clocks.at(static_cast<size_t>(clock)), shares_core ? " on a shared core" : "",
                     pins_server ? " on one core" : "");
}

const MeasuredSide* Measurement::find(const std::string& stage) const {
  const auto all = compared();
  const auto side = std::ranges::find(all, stage, &MeasuredSide::stage);
  return side == all.end() ? nullptr : &*side;
}

bool Measurement::is_too_short() const {
  return method.clock != Clock::score && median(reference().seconds) < shortest_useful_seconds;
}

std::vector<double> Measurement::costs(const MeasuredSide& side) const {
  if (method.clock != Clock::score) return side.seconds;
  std::vector<double> costs = side.scores;
  for (double& cost : costs) cost = method.higher_is_better ? 1 / cost : cost;
  return costs;
}

Speedup Measurement::speedup_of(const MeasuredSide& side, const MeasuredSide& over, double comparisons) const {
  if (method.clock == Clock::score || side.case_seconds.empty())
    return estimate_speedup(costs(over), costs(side), comparisons);
  std::vector<PairedCosts> cases;
  cases.reserve(side.case_seconds.size());
  for (const auto& [name, seconds] : side.case_seconds) cases.push_back({over.case_seconds.at(name), seconds});
  return estimate_total_speedup(cases, comparisons);
}

Speedup Measurement::gain_of(const MeasuredSide& side) const {
  // A side that left early has had fewer chances to be lucky.
  double rivals = 0;
  for (const auto& each : compared())
    rivals += std::min(1.0, static_cast<double>(each.seconds.size()) / static_cast<double>(side.seconds.size()));
  return speedup_of(side, reference(), rivals);
}

bool Measurement::can_time(const MeasuredSide& side, const std::string& name) const {
  return method.clock == Clock::score || std::max(median(reference().case_seconds.at(name)),
                                                  median(side.case_seconds.at(name))) >= shortest_useful_seconds;
}

std::vector<CaseSpeedup> Measurement::cases_of(const MeasuredSide& side, bool with_short_ones) const {
  std::vector<CaseSpeedup> cases;
  for (const auto& [name, seconds] : side.case_seconds) {
    if (with_short_ones || can_time(side, name))
      cases.push_back({name, estimate_speedup(reference().case_seconds.at(name), seconds,
                                              static_cast<double>(side.case_seconds.size()))});
  }
  std::ranges::sort(cases, {}, [](const CaseSpeedup& each) { return each.speedup.ratio; });
  return cases;
}

std::vector<CaseSpeedup> Measurement::losses_of(const MeasuredSide& side, double max_slowdown) const {
  const auto at_best = [&](const Speedup& speedup) { return has_left_early(side) ? speedup.ratio : speedup.high; };
  const auto is_loss = [&](const Speedup& speedup) { return at_best(speedup) < 1 - max_slowdown; };
  const auto is_plain_to_see = [&](const CaseSpeedup& each) {
    const std::vector<double>& seconds = side.case_seconds.at(each.name);
    return at_best(each.speedup) < 1 - std::max(max_slowdown, least_loss_of_a_short_case) &&
           median(seconds) - median(reference().case_seconds.at(each.name)) > start_up_jitter;
  };
  std::vector<CaseSpeedup> cases = cases_of(side, true);
  const auto is_long = [&](const CaseSpeedup& each) { return can_time(side, each.name); };
  const bool goes_by_total = std::ranges::none_of(cases, is_long) && !is_too_short();
  std::erase_if(
      cases, [&](const CaseSpeedup& each) { return is_long(each) ? !is_loss(each.speedup) : !is_plain_to_see(each); });
  if (const Speedup total = goes_by_total ? speedup_of(side, reference()) : Speedup{}; is_loss(total))
    cases.insert(cases.begin(), {"the workload", total});
  return cases;
}

Json Measurement::to_json(const MeasuredSide& side) const {
  Json json = json_of(side.speedup);
  json.set_all(Json::object(
      {{"rounds", side.seconds.size()}, {"against", reference().stage}, {"clock", to_string(method.clock)}}));
  for (const auto& [name, speedup] : cases_of(side, true)) json.member("cases").set(name, json_of(speedup));
  json.set_all(figures_of(side));
  return json;
}

void Measurement::write(Json& metrics, Json& details) const {
  for (const auto& side : compared()) metrics.set(side.stage, to_json(side));
  for (const auto& side : sides) {
    details.member("seconds").set(side.stage, side.seconds);
    if (!side.scores.empty()) details.member("scores").set(side.stage, side.scores);
    details.member("sides").set(side.stage, figures_of(side));
    for (const auto& [name, seconds] : side.case_seconds)
      details.member("case_seconds").member(side.stage).set(name, seconds);
  }
  details.set("method", Json::object({{"clock", to_string(method.clock)},
                                      {"shares_core", method.shares_core},
                                      {"pins_server", method.pins_server},
                                      {"reason", method.reason},
                                      {"higher_is_better", method.higher_is_better}}));
  if (breakdown) details.set("breakdown", as_json(*breakdown));
  details.set("output_findings", pgo::to_json(output_findings));
}

Measurement Measurement::read(const Json& metrics, const Json& details) {
  Measurement measurement{{}, findings_from_json(details["output_findings"]), read_method(details["method"])};
  for (const auto& stage : details["seconds"].keys()) {
    MeasuredSide& side = measurement.sides.emplace_back(
        MeasuredSide{stage, numbers_in(details["seconds"][stage]), numbers_in(details["scores"][stage])});
    if (const Json& figures = details["sides"][stage]; figures["peak_bytes"].is_number()) {
      side.peak_bytes = figures.count_at("peak_bytes");
      side.size_bytes = figures.count_at("size_bytes");
    }
    const Json& cases = details["case_seconds"][stage];
    for (const auto& name : cases.keys()) side.case_seconds[name] = numbers_in(cases[name]);
    if (const Json& entry = metrics[stage]; measurement.sides.size() > 1)
      side.speedup = {entry.number_at("speedup"), entry.number_at("low"), entry.number_at("high")};
  }
  if (details.has_key("breakdown")) measurement.breakdown = read_as<Breakdown>(details["breakdown"]);
  return measurement;
}

}  // namespace pgo
