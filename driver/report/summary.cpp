#include "driver/report/summary.hpp"

#include <algorithm>

namespace pgo {
namespace {

std::string status_cell(const RunResult& result, const StageResult& stage, const Style& style) {
  if (stage.name == result.running) return style.yellow("started");
  const std::string_view word = to_string(stage.status);
  if (stage.status == Status::failed) return style.red(word);
  return stage.status == Status::ran ? style.green(word) : style.dim(word);
}

std::string describe_sharing(const Json& sharing) {
  uint64_t direct = 0;
  for (const auto& count : sharing["direct"].items()) direct += count.count();
  const uint64_t reused = sharing["reused"].count();
  if (reused + direct == 0) return "";
  const std::string files = counted(reused + direct + sharing["parsed"].count(), "file");
  const std::string reasons = join_some(sharing["direct"].keys(), 2);
  // A first build has nothing to reuse, and the reasons are not why.
  if (reused == 0) return fmt::format("{} of {} cannot share the front end ({})", format_count(direct), files, reasons);
  const std::string text = fmt::format("front end shared for {} of {}", format_count(reused), files);
  return direct == 0 ? text : fmt::format("{} ({} cannot: {})", text, format_count(direct), reasons);
}

}  // namespace

std::string describe_speedup(const Speedup& speedup) {
  const auto [ratio, low, high] = speedup;
  const std::string interval = fmt::format("(95%: {:.2f} to {:.2f})", low, high);
  if (low > 1) return fmt::format("{:.2f}x faster {}", ratio, interval);
  return high < 1 ? fmt::format("slower: {:.2f}x {}", ratio, interval) : "no measurable difference " + interval;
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

std::string describe_outcome(const RunResult& result, const StageResult& stage) {
  const Outputs& outputs = stage.outputs;
  const Json& statistics = outputs.statistics;
  Strings parts;
  if (const Measurement* measurement = measurement_of(result, stage.name))
    parts.push_back(describe_speedup(measurement->find(stage.name)->speedup));
  if (outputs.profile) parts.push_back(describe_coverage(outputs.profile->coverage));
  if (statistics["reused"].boolean()) parts.emplace_back("from the store");
  if (stage.status == Status::skipped && !stage.reason.empty()) parts.push_back(stage.reason);
  if (const std::string sharing = describe_sharing(statistics["front_end"]); !sharing.empty()) parts.push_back(sharing);
  if (outputs.fit && outputs.fit->stale_share >= 0.001)
    parts.push_back(format_percent(outputs.fit->stale_share) + " of its profile is stale");
  if (statistics["passed"].is_number()) parts.push_back(counted(statistics["passed"].count(), "run") + " passed");
  if (outputs.installation) parts.push_back(short_path(outputs.installation->prefix));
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
  const auto failure = std::ranges::find(result.findings, Severity::error, &Finding::severity);
  if (failure == result.findings.end()) {
    return fmt::format("Done in {}{}.", format_seconds(result.seconds),
                       warnings > 0 ? ", with " + counted(warnings, "warning") : "");
  }
  return fmt::format("Stopped{}: {}.", failure->stage.empty() ? "" : " in " + failure->stage, failure->code);
}

std::string format_summary(const RunResult& result, const Style& style) {
  std::vector<Strings> rows{{style.dim("stage"), style.dim("status"), style.dim("time"), style.dim("result")}};
  const StageResult* last_with_binaries = nullptr;
  for (const auto& stage : result.stages) {
    const bool took_time = stage.status != Status::skipped && stage.status != Status::cached && stage.seconds > 0;
    rows.push_back({stage.name, status_cell(result, stage, style), took_time ? format_seconds(stage.seconds) : "",
                    describe_outcome(result, stage)});
    if (stage.outputs.tree) last_with_binaries = &stage;
  }
  const bool started =
      std::ranges::any_of(result.stages, [](const auto& stage) { return stage.status != Status::skipped; });
  std::string text = started ? "\n" + format_table(rows) + "\n" : "";
  const std::string verdict = describe_verdict(result);
  text += result.ok() ? style.bold(verdict) : style.red(verdict);
  if (const auto failure = std::ranges::find(result.findings, Severity::error, &Finding::severity);
      failure != result.findings.end()) {
    text += style.dim(fmt::format(" More: pgo-driver explain {}", failure->code));
  }
  text += "\n";
  if (!result.ok() || last_with_binaries == nullptr) return text;

  std::vector<Strings> files;
  const Outputs& outputs = last_with_binaries->outputs;
  const Tree& tree = require_figure(outputs.tree, "its binaries");
  for (const auto& binary : tree.optimized()) files.push_back({binary.target, short_path(binary.file)});
  if (files.size() > 10) files = {{last_with_binaries->name, short_path(tree.directory)}};
  if (outputs.installation && !outputs.installation->archive.empty())
    files.push_back({"archive", short_path(outputs.installation->archive)});
  return text + format_table(files);
}

}  // namespace pgo
