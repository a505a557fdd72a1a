#include "driver/report/summary.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace pgo {
namespace {

std::string status_cell(const RunResult& result, const StageResult& stage, const Style& style) {
  if (stage.name == result.running) return style.yellow("started");
  if (!result.running.empty() && stage.status == Status::skipped && stage.reason.empty()) return style.dim("waiting");
  const std::string_view word = to_string(stage.status);
  if (stage.status == Status::failed) return style.red(word);
  return stage.status == Status::ran ? style.green(word) : style.dim(word);
}

std::string describe_sharing(const Json& sharing) {
  uint64_t direct = 0;
  for (const auto& count : sharing["direct"].items()) direct += count.count();
  const uint64_t reused = sharing["reused"].count();
  const std::string files = counted(reused + direct + sharing["parsed"].count(), "file");
  // Why the others were parsed again is in the result's metrics. It is nothing for the user to fix.
  return reused == 0 ? "" : fmt::format("front end shared for {} of {}", format_count(reused), files);
}

std::string format_cases(const Headline& headline, const Style& style) {
  constexpr size_t most_rows = 8;
  const auto cases = headline.measurement.cases_of(headline.side);
  if (cases.size() < 2) return "";
  std::vector<Strings> rows{
      {style.dim(cases.size() > most_rows ? "worst cases" : "case"), style.dim(headline.side.stage)}};
  for (const auto& each : cases | std::views::take(most_rows))
    rows.push_back({each.name, describe_speedup(each.speedup)});
  return "\n" + format_table(rows);
}

// Empty unless the run had optimized builds, and installed its benchmark's reference instead.
std::string describe_fallback(const RunResult& result) {
  for (const auto& stage : result.stages) {
    const auto& installation = stage.outputs.installation;
    if (!installation || measurement_of(result, installation->chosen) != nullptr) continue;
    const auto chosen = std::ranges::find(result.stages, installation->chosen, &StageResult::name);
    const auto has_times = [](const StageResult& each) { return each.outputs.measurement.has_value(); };
    if (chosen != result.stages.end() && chosen->kind == "build" && !chosen->outputs.fit &&
        std::ranges::any_of(result.stages, has_times))
      return fmt::format(
          " The plain build \"{}\" was installed, as no other passed every check and was measurably faster.",
          chosen->name);
  }
  return "";
}

// Empty if nothing was installed.
std::string describe_installation(const RunResult& result) {
  const auto stage = std::ranges::find_if(
      result.stages, [](const StageResult& each) { return each.outputs.installation.has_value(); });
  if (!result.ok() || stage == result.stages.end()) return "";
  const Installation& installation = stage->outputs.installation.value();
  std::string text = fmt::format("Installed {} in {}", installation.chosen, short_path(installation.prefix));
  const Measurement* measurement = measurement_of(result, installation.chosen);
  if (measurement == nullptr) return text + ".";
  const MeasuredSide& side = *measurement->find(installation.chosen);
  text += fmt::format(". Against {}: {}.", measurement->reference().stage, describe_speedup(side.speedup));
  auto cases = measurement->cases_of(side);
  // The estimate for a short case is often mere noise.
  std::erase_if(cases, [](const CaseSpeedup& each) {
    return each.limit < 1 - default_max_slowdown && verdict_on(each.speedup) == Verdict::unclear;
  });
  if (cases.size() > 1)
    text += fmt::format(" Its worst case is {}, at {:.2f}x.", printable(cases[0].name), cases[0].speedup.ratio);
  return text;
}

// They have scrolled away by now.
std::string list_warnings(const RunResult& result, const Style& style) {
  std::string text;
  for (const auto& finding : result.findings) {
    if (finding.severity == Severity::warning)
      text += fmt::format("  {} {}\n", style.yellow(finding.code + ":"),
                          shorten(printable(replace_all(finding.message, "\n", " ")), 110));
  }
  return text;
}

std::string describe_split(const TimeSplit& split) {
  const std::string chiefly = split.largest_library.empty() ? "" : fmt::format(" (chiefly {})", split.largest_library);
  const std::string libraries = "other libraries and programs" + chiefly;
  Strings parts;
  for (const auto& [name, share] : {std::pair{"its own code", split.own},
                                    {"the allocator", split.allocator},
                                    {libraries.c_str(), split.libraries},
                                    {"the kernel", split.kernel},
                                    {"waiting", split.waiting}}) {
    if (share >= 0.005) parts.push_back(fmt::format("{} {:.0f}%", name, share * 100));
  }
  return join(parts, ", ");
}

std::string format_measurement(const Headline& headline, const Style& style) {
  const Measurement& measurement = headline.measurement;
  const bool has_scores = !measurement.reference().scores.empty();
  std::vector<Strings> rows{{"", style.dim(has_scores ? "score" : measurement.method.describe()),
                             style.dim("peak memory"), style.dim("size"), ""}};
  for (const auto& side : measurement.sides) {
    std::string verdict = &side == &measurement.reference() ? "" : describe_speedup(side.speedup);
    if (std::ranges::count(measurement.output_findings, side.stage, &Finding::side) > 0)
      verdict += ", with other output";
    else if (&side == &headline.side)
      verdict = verdict_on(side.speedup) == Verdict::faster ? style.green(verdict) : style.yellow(verdict);
    rows.push_back(
        {side.stage,
         has_scores ? fmt::format("{:.6g}", median(side.scores)) : format_run_time(measurement.typical_seconds(side)),
         side.peak_bytes ? format_bytes(*side.peak_bytes) : "", side.size_bytes ? format_bytes(*side.size_bytes) : "",
         verdict});
  }
  std::string text = format_table(rows) + format_cases(headline, style);
  if (const auto& breakdown = measurement.breakdown; breakdown && breakdown->not_sampled.empty()) {
    text += fmt::format("  Time in {}: {}.", breakdown->after.stage, describe_split(breakdown->after));
    if (const auto share = breakdown->trained_share)
      text += fmt::format(" Training covered {} of the hot code.", format_percent(*share));
    text += "\n";
  }
  return text + "\n";
}

// One line for each reason. A stage that a failure kept from starting has none.
std::string list_skipped(const RunResult& result, const Style& style) {
  std::map<std::string, Strings> by_reason;
  for (const auto& stage : result.stages) {
    if (stage.status == Status::skipped && !stage.reason.empty()) by_reason[stage.reason].push_back(stage.name);
  }
  std::string text;
  for (const auto& [reason, names] : by_reason)
    text += style.dim(fmt::format("  Skipped {} ({}).", join_some(names), reason)) + "\n";
  return text;
}

}  // namespace

std::string describe_speedup(const Speedup& speedup) {
  const auto [ratio, low, high] = speedup;
  // An interval that two digits would show as ending at 1.00 gets a third.
  const int digits = std::min(std::abs(low - 1), std::abs(high - 1)) < 0.005 ? 3 : 2;
  const std::string estimate = fmt::format("{:.{}f}x", ratio, digits);
  const std::string interval = fmt::format("(95%: {0:.{2}f} to {1:.{2}f})", low, high, digits);
  if (const Verdict verdict = verdict_on(speedup); verdict != Verdict::faster)
    return fmt::format("{}: {} {}", to_string(verdict), estimate, interval);
  return fmt::format("{} faster {}", estimate, interval);
}

std::string format_run_time(double seconds) {
  if (seconds >= 100) return format_seconds(seconds);
  return seconds < 0.9995 ? fmt::format("{:.3g} ms", seconds * 1000) : fmt::format("{:.3g} s", seconds);
}

std::optional<Headline> headline_of(const RunResult& result) {
  for (const auto& stage : result.stages) {
    const auto& installation = stage.outputs.installation;
    if (const Measurement* measurement = installation ? measurement_of(result, installation->chosen) : nullptr)
      return Headline{*measurement, *measurement->find(installation->chosen)};
  }
  for (auto stage = result.stages.rbegin(); stage != result.stages.rend(); ++stage) {
    if (const auto& measurement = stage->outputs.measurement; measurement && !measurement->sides.empty())
      return Headline{*measurement, measurement->sides.back()};
  }
  return std::nullopt;
}

std::string describe_coverage(const Coverage& coverage) {
  const std::string functions = coverage.known_functions ? fmt::format("{} of {}", format_count(coverage.functions),
                                                                       counted(*coverage.known_functions, "function"))
                                                         : counted(coverage.functions, "function");
  return fmt::format("{}, {}", functions, counted(coverage.samples, "count"));
}

const Measurement* measurement_of(const RunResult& result, const std::string& stage) {
  for (auto other = result.stages.rbegin(); other != result.stages.rend(); ++other) {
    if (const auto& measurement = other->outputs.measurement; measurement && measurement->find(stage) != nullptr)
      return &*measurement;
  }
  return nullptr;
}

std::string describe_gain(const RunResult& result, const std::string& stage) {
  const Measurement* measurement = measurement_of(result, stage);
  return measurement == nullptr ? "" : describe_speedup(measurement->find(stage)->speedup);
}

std::string describe_outcome(const StageResult& stage) {
  const Outputs& outputs = stage.outputs;
  const Json& statistics = outputs.statistics;
  Strings parts;
  if (outputs.profile) parts.push_back(describe_coverage(outputs.profile->coverage));
  const auto& cases = statistics["cases"].items();
  if (const auto telling = std::ranges::count_if(cases, [](const Json& each) { return each["adds_code"].boolean(); });
      telling > 0 && telling < std::ssize(cases))
    parts.push_back(fmt::format("{} of its {} cases reach all that code", telling, cases.size()));
  if (statistics["reused"].boolean()) parts.emplace_back("from the store");
  if (stage.status == Status::skipped && !stage.reason.empty()) parts.push_back(stage.reason);
  if (const std::string sharing = describe_sharing(statistics["front_end"]); !sharing.empty()) parts.push_back(sharing);
  if (outputs.fit && outputs.fit->stale_share >= 0.001)
    parts.push_back(format_percent(outputs.fit->stale_share) + " of its profile is stale");
  if (const Strings levers = statistics["levers"].texts(); statistics.has_key("levers")) {
    parts.push_back((levers.empty() ? "no lever" : join(levers, ", ")) +
                    (statistics["chosen_by"].text() == "store" ? ", as stored" : ""));
  }
  if (const Strings files = statistics["without_lto"].keys(); !files.empty())
    parts.push_back(counted(files.size(), "file") + " kept out of LTO");
  if (statistics["passed"].is_number()) parts.push_back(counted(statistics["passed"].count(), "run") + " passed");
  if (const Strings untrained = statistics["untrained_targets"].texts(); !untrained.empty())
    parts.push_back("not trained, so built without the profile: " + join_some(untrained, 3));
  if (const auto& installation = outputs.installation) {
    parts.push_back((installation->chosen.empty() ? "" : installation->chosen + " in ") +
                    short_path(installation->prefix));
    if (statistics["size_bytes"].is_number()) parts.push_back(format_bytes(statistics["size_bytes"].count()));
    if (statistics["glibc"].is_string()) parts.push_back("needs glibc " + statistics["glibc"].text());
    if (const Strings flags = statistics["processor_flags"].texts(); !flags.empty())
      parts.push_back("runs only on processors that have " + join(flags, " "));
    if (statistics["tests"].is_string()) parts.push_back("the project's tests " + statistics["tests"].text());
  }
  if (outputs.measurement && !outputs.measurement->sides.empty()) {
    const MeasuredSide& reference = outputs.measurement->reference();
    parts.push_back(fmt::format("{} against {}", counted(reference.seconds.size(), "round"), reference.stage));
  }
  return join(parts, "; ");
}

std::string describe_verdict(const RunResult& result) {
  if (!result.running.empty()) return fmt::format("Not finished: {} was under way.", result.running);
  const auto warnings =
      static_cast<uint64_t>(std::ranges::count(result.findings, Severity::warning, &Finding::severity));
  const Finding* failure = first_error(result.findings);
  if (failure == nullptr) {
    return fmt::format("Done in {}{}.{}", format_seconds(result.seconds),
                       warnings > 0 ? ", with " + counted(warnings, "warning") : "", describe_fallback(result));
  }
  return fmt::format("Stopped{}: {}.", failure->stage.empty() ? "" : " in " + failure->stage, failure->code);
}

std::string format_summary(const RunResult& result, const Style& style) {
  std::vector<Strings> rows{{style.dim("stage"), style.dim("status"), style.dim("time"), style.dim("result")}};
  const StageResult* last_product = nullptr;
  for (const auto& stage : result.stages) {
    if (stage.status == Status::skipped && (result.running.empty() || !stage.reason.empty())) continue;
    const bool took_time = stage.status != Status::skipped && stage.status != Status::cached && stage.seconds > 0;
    rows.push_back({stage.name, status_cell(result, stage, style), took_time ? format_seconds(stage.seconds) : "",
                    describe_outcome(stage)});
    if (stage.outputs.tree || stage.outputs.profile) last_product = &stage;
  }
  const std::string installed = describe_installation(result);
  std::string text = installed.empty() ? "" : "\n" + style.bold(installed) + "\n";
  if (rows.size() > 1) text += "\n" + format_table(rows) + list_skipped(result, style) + "\n";
  const auto headline = headline_of(result);
  for (const auto& stage : result.stages) {
    const auto& measurement = stage.outputs.measurement;
    if (!measurement || measurement->sides.empty()) continue;
    const bool is_headline = headline && &headline->measurement == &*measurement;
    text += format_measurement({*measurement, is_headline ? headline->side : measurement->sides.back()}, style);
  }
  const std::string verdict = describe_verdict(result);
  text += result.ok() ? style.bold(verdict) : style.red(verdict);
  if (const Finding* failure = first_error(result.findings); failure != nullptr) {
    text += style.dim(fmt::format(" More: pgo-driver explain {}", failure->code));
  }
  text += "\n" + list_warnings(result, style);
  if (!result.ok() || last_product == nullptr) return text;

  std::vector<Strings> files;
  const Outputs& outputs = last_product->outputs;
  if (!outputs.tree)
    return text + format_table({{"profile", short_path(require_figure(outputs.profile, "its profile").largest_file)}});
  const Tree& tree = *outputs.tree;
  for (const auto& binary : tree.optimized()) {
    if (!binary.is_trainer) files.push_back({binary.target, short_path(binary.file)});
  }
  for (const auto& library : tree.origin.static_libraries) files.push_back({"library", short_path(library)});
  if (files.size() > 10) files = {{last_product->name, short_path(tree.directory)}};
  if (const auto& installation = outputs.installation) {
    if (!installation->archive.empty()) files.push_back({"archive", short_path(installation->archive)});
    for (const auto& package : installation->packages) files.push_back({"package", short_path(package)});
  }
  return text + format_table(files);
}

}  // namespace pgo
