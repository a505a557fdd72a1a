#include "driver/report/markup.hpp"

#include <algorithm>

#include "driver/report/charts.hpp"
#include "driver/report/summary.hpp"

namespace pgo {
namespace {

using enum Markup::Column::Kind;

void write_verdict(const RunResult& result, Markup& out) {
  const Finding* failure = first_error(result.findings);
  Strings facts{failure != nullptr ? failure->message + "." : describe_verdict(result)};
  for (const auto& toolchain : result.toolchains)
    facts.push_back(fmt::format("{} {}.", title_of(toolchain.compiler), toolchain.version));
  for (const auto& source : result.sources) {
    if (!source.commit.empty())
      facts.push_back(fmt::format("Revision {}{}.", source.commit.substr(0, 12), source.modified ? ", modified" : ""));
  }
  Markup::Tone tone = result.ok() ? Markup::Tone::neutral : Markup::Tone::bad;
  std::string title = result.ok() ? "Every gate passed. Nothing was timed." : describe_verdict(result);
  if (const auto headline = headline_of(result); headline && result.ok()) {
    const auto& [measurement, side] = *headline;
    title = fmt::format("{} against {}: {}", side.stage, measurement.reference().stage, describe_speedup(side.speedup));
    if (verdict_on(side.speedup) == Verdict::faster) tone = Markup::Tone::good;
  }
  out.verdict(tone, result.recipe, title, join(facts, " "));
}

void write_findings(const RunResult& result, Markup& out) {
  if (result.findings.empty()) return;
  out.heading("Findings");
  for (const Severity severity : {Severity::error, Severity::warning, Severity::note}) {
    for (const auto& finding : result.findings) {
      if (finding.severity == severity) out.finding(finding);
    }
  }
}

void write_functions(const char* title, const HotFunctions& functions, Markup& out) {
  std::vector<Strings> rows;
  for (const auto& function : functions) rows.push_back({format_percent(function.share), brief_name(function.name)});
  out.table({{"Share", share}, {title, code}}, rows);
}

void write_breakdown(const Breakdown& breakdown, Markup& out) {
  out.heading("Where the time goes");
  std::vector<Strings> rows;
  for (const TimeSplit& split : {breakdown.before, breakdown.after}) {
    rows.push_back({split.stage, format_percent(split.own), format_percent(split.allocator),
                    format_percent(split.libraries), format_percent(split.kernel), format_percent(split.waiting)});
  }
  out.table({{"Stage"},
             {"Own code", number},
             {"Allocator", number},
             {"Other libraries", number},
             {"Kernel", number},
             {"Waiting", number}},
            rows);
  if (!breakdown.not_sampled.empty())
    out.paragraph(
        fmt::format("Own code includes the allocator and other libraries here, as {}.", breakdown.not_sampled));
  if (breakdown.trained_share)
    out.paragraph(fmt::format("The training ran {} of the code that is hot in this workload.",
                              format_percent(*breakdown.trained_share)));
  if (!breakdown.untrained.empty()) write_functions("Hot here, and missed by the training", breakdown.untrained, out);

  rows.clear();
  for (const auto& [name, before, after] : breakdown.changes)
    rows.push_back(
        {brief_name(name), format_run_time(before), format_run_time(after), after < before ? "less" : "more"});
  if (rows.empty()) return;
  out.table({{"Functions whose time changed", code},
             {breakdown.before.stage, number},
             {breakdown.after.stage, number},
             {"Time"}},
            rows);
  out.paragraph("A function that was inlined hands its time to its caller, so read a loss beside the gains.");
}

void write_speedups(const RunResult& result, Markup& out) {
  for (const auto& stage : result.stages) {
    const auto& measurement = stage.outputs.measurement;
    if (!measurement || measurement->sides.empty()) continue;
    out.heading(fmt::format("Speed-up over {}", measurement->reference().stage));
    out.picture(speedup_chart(*measurement));
    std::vector<Strings> rows;
    for (const auto& side : measurement->sides) {
      rows.push_back({side.stage, &side == &measurement->reference() ? "" : describe_speedup(side.speedup),
                      side.scores.empty() ? format_run_time(measurement->typical_seconds(side))
                                          : fmt::format("score {:.6g}", median(side.scores)),
                      side.peak_bytes ? format_bytes(*side.peak_bytes) : "",
                      side.size_bytes ? format_bytes(*side.size_bytes) : ""});
    }
    out.table({{"Stage"}, {"Result"}, {"One run", number}, {"Peak memory", number}, {"Size", number}}, rows);
    const TimingMethod& method = measurement->method;
    out.paragraph(fmt::format("Measured in {} by {}{}.", counted(measurement->reference().seconds.size(), "round"),
                              method.describe(), method.reason.empty() ? "" : ", because " + method.reason));
    const auto headline = headline_of(result);
    const bool has_headline = headline && &headline->measurement == &*measurement;
    out.picture(case_chart(*measurement, has_headline ? headline->side : measurement->sides.back()));
    if (measurement->breakdown) write_breakdown(*measurement->breakdown, out);
  }
}

void write_levers(const RunResult& result, Markup& out) {
  for (const auto& stage : result.stages) {
    const Json& metrics = stage.outputs.statistics;
    if (metrics["results"].items().empty()) continue;
    out.heading(fmt::format("Levers of {}", stage.name));
    std::vector<IntervalRow> timed;
    std::vector<Strings> rows;
    for (const auto& lever : metrics["results"].items()) {
      const Speedup speedup{lever["speedup"].number(), lever["low"].number(), lever["high"].number()};
      if (lever.has_key("speedup")) timed.push_back({lever["name"].text(), speedup, lever["fate"].text()});
      const std::string& reason = lever["reason"].text();
      rows.push_back({lever["name"].text(), lever.has_key("speedup") ? describe_speedup(speedup) : "",
                      lever["fate"].text() + (reason.empty() ? "" : ": " + reason),
                      has({"kept", "offered"}, lever["fate"].text()) ? lever["price"].text() : ""});
    }
    if (!timed.empty()) out.picture(interval_chart(timed, "What each lever gave."));
    out.table({{"Lever", code}, {"Gain"}, {"Fate"}, {"Price"}}, rows);
    out.paragraph(
        fmt::format("Each gain is over the levers that had been kept before it. To skip the search, add \"levers\": {} "
                    "to the stage.",
                    metrics["levers"].dump()));
  }
}

void write_stages(const RunResult& result, Markup& out) {
  if (result.stages.empty()) return;
  out.heading("Stages");
  out.picture(timeline_chart(result));
  std::vector<Strings> rows;
  for (const auto& stage : result.stages) {
    const bool worked = stage.status == Status::ran || stage.status == Status::failed;
    rows.push_back({stage.name, std::string(to_string(stage.status)), worked ? format_seconds(stage.seconds) : "",
                    stage.peak_bytes > 0 ? format_bytes(stage.peak_bytes) : "", describe_gain(result, stage.name),
                    describe_outcome(stage)});
  }
  out.table({{"Stage"}, {"Status"}, {"Time", number}, {"Peak memory", number}, {"Speed-up"}, {"Result"}}, rows);
}

void write_profiles(const RunResult& result, Markup& out) {
  for (const auto& stage : result.stages) {
    if (!stage.outputs.profile) continue;
    const Coverage& coverage = stage.outputs.profile->coverage;
    const Json& metrics = stage.outputs.statistics;
    out.heading(fmt::format("Profile of {}", stage.name));
    std::string text = fmt::format("It covers {}.", describe_coverage(coverage));
    if (metrics.has_key("method"))
      text += fmt::format(" Method: {}{}.", metrics["method"].text(),
                          metrics.has_key("method_reason") ? ", because " + metrics["method_reason"].text() : "");
    for (const auto& user : result.stages) {
      const auto& fit = user.outputs.fit;
      if (!fit || fit->profile_from != stage.name) continue;
      Strings lost;
      for (const auto& function : fit->stale_functions) lost.push_back(brief_name(function.name));
      text += fmt::format(" In {}, {} of it is stale{}.", user.name, format_percent(fit->stale_share),
                          lost.empty() ? "" : ": " + join_some(lost, 3));
    }
    out.paragraph(text);
    write_functions("Hottest functions", coverage.hottest, out);
    std::vector<Strings> rows;
    Strings needless;
    for (const auto& each : metrics["cases"].items()) {
      if (each.has_key("adds_code") && !each["adds_code"].boolean()) needless.push_back(each["name"].text());
      if (rows.size() < 50)
        rows.push_back({format_percent(each["share"].number()), each["name"].text(), format_count(each["runs"].count()),
                        format_count(each["weight"].count())});
    }
    if (rows.size() > 1) out.table({{"Share", share}, {"Case"}, {"Runs", number}, {"Weight", number}}, rows);
    if (!needless.empty())
      out.paragraph(fmt::format("These reach no code that the cases before them do not: {}.", join_some(needless, 20)));
  }
}

void write_sizes(const RunResult& result, Markup& out) {
  std::multimap<std::string, Strings> by_target;
  std::map<std::string, double> first_size;
  for (const auto& stage : result.stages) {
    for (const auto& [target, bytes] : stage.sizes) {
      const auto size = static_cast<double>(bytes);
      const double first = first_size.try_emplace(target, size).first->second;
      by_target.emplace(target, Strings{target, stage.name, format_bytes(bytes),
                                        size == first ? "" : fmt::format("{:+.0f}%", 100 * ((size / first) - 1))});
    }
  }
  if (by_target.empty()) return;
  std::vector<Strings> rows;
  for (const auto& [target, row] : by_target) rows.push_back(row);
  out.heading("Binary sizes");
  out.table({{"Target", code}, {"Stage"}, {"File size", number}, {"Change", number}}, rows);
}

void write_flags(const RunResult& result, Markup& out) {
  if (std::ranges::all_of(result.stages, [](const auto& stage) { return stage.flags.items().empty(); })) return;
  out.heading("Flags");
  for (const auto& stage : result.stages) {
    std::vector<Strings> rows;
    for (const auto& flag : stage.flags.items())
      rows.push_back({replace_all(flag["flag"].text(), result.work_dir.string(), "${work_dir}"), flag["step"].text(),
                      flag["reason"].text()});
    if (rows.empty()) continue;
    out.begin_fold(stage.name);
    out.table({{"Flag", code}, {"Step"}, {"Reason"}}, rows);
    out.end_fold();
  }
}

}  // namespace

std::string escape_markup(std::string_view text) {
  // JSON replaces what is not UTF-8.
  const Json sound = parse_json(Json(printable(text)).dump()).value;
  std::string escaped;
  for (const char c : sound.text()) {
    if (contains("<>&\"'", {&c, 1}))
      escaped += fmt::format("&#{};", static_cast<int>(c));
    else
      escaped += c;
  }
  return escaped;
}

std::string Markup::render(const RunResult& result) {
  for (const auto write : {write_verdict, write_findings, write_speedups, write_levers, write_stages, write_profiles,
                           write_sizes, write_flags})
    write(result, *this);
  return text_;
}

}  // namespace pgo
