#include "driver/model/measurement.hpp"

#include <algorithm>

namespace pgo {
namespace {

using Clock = TimingMethod::Clock;

// An interval that holds 1 and is no wider than this rules out any gain worth having.
constexpr double narrow_margin = 0.02;
// In seconds. The start of a process differs by so much between two builds, however short the case.
constexpr double start_up_jitter = 0.0004;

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

void Measurement::forget(const std::string& stage) {
  std::erase_if(sides, [&](const MeasuredSide& side) { return side.stage == stage; });
  std::erase_if(output_findings, [&](const Finding& finding) { return finding.side == stage; });
}

std::vector<CaseSpeedup> Measurement::cases_of(const MeasuredSide& side, double max_slowdown) const {
  std::vector<CaseSpeedup> cases;
  for (const auto& [name, seconds] : side.case_seconds) {
    const std::vector<double>& usual = reference().case_seconds.at(name);
    const double typical = median(usual);
    const double with_jitter = method.clock == Clock::score ? 1 : typical / (typical + start_up_jitter);
    cases.push_back({name, estimate_speedup(usual, seconds, static_cast<double>(side.case_seconds.size())),
                     std::min(1 - max_slowdown, with_jitter)});
  }
  std::ranges::sort(cases, {}, [](const CaseSpeedup& each) { return each.speedup.ratio; });
  return cases;
}

std::vector<CaseSpeedup> Measurement::losses_of(const MeasuredSide& side, double max_slowdown) const {
  std::vector<CaseSpeedup> cases = cases_of(side, max_slowdown);
  // What each of many short cases may lose can add up.
  const auto is_short = [&](const CaseSpeedup& each) { return each.limit < 1 - max_slowdown; };
  if (cases.size() != 1 && std::ranges::all_of(cases, is_short) && !is_too_short())
    cases.push_back({"the workload", speedup_of(side, reference()), 1 - max_slowdown});
  std::erase_if(cases, [&](const CaseSpeedup& each) {
    return (has_left_early(side) ? each.speedup.ratio : each.speedup.high) >= each.limit;
  });
  return cases;
}

Json Measurement::to_json(const MeasuredSide& side) const {
  Json json = json_of(side.speedup);
  json.set_all(Json::object(
      {{"rounds", side.seconds.size()}, {"against", reference().stage}, {"clock", to_string(method.clock)}}));
  for (const auto& each : cases_of(side)) json.member("cases").set(each.name, json_of(each.speedup));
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
