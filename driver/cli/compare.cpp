// `compare`: several runs side by side.
#include <algorithm>

#include "driver/cli/commands.hpp"
#include "driver/report/history.hpp"
#include "driver/report/summary.hpp"

namespace pgo::cli {
namespace {

// A column of labels, and then one for each run. Rows appear in the order in which they are first filled.
struct Grid {
  size_t runs;
  std::vector<Strings> rows = {};

  void set(const std::string& label, size_t run, std::string value) {
    auto row = std::ranges::find(rows, label, [](const Strings& each) { return each[0]; });
    if (row == rows.end()) row = rows.emplace(rows.end(), runs + 1, "-");
    (*row)[0] = label;
    (*row)[run + 1] = std::move(value);
  }
};

void add_measurement(const Measurement& measurement, size_t run, Grid& grid) {
  grid.set("clock", run, std::string(to_string(measurement.method.clock)));
  for (const auto& side : measurement.sides) {
    if (&side != &measurement.reference()) {
      grid.set(fmt::format("{} against {}", side.stage, measurement.reference().stage), run,
               fmt::format("{:.3f}x ±{} {}", side.speedup.ratio, format_percent(side.speedup.margin()),
                           to_string(verdict_on(side.speedup))));
    }
    grid.set(side.stage + ", one run", run, format_run_time(median(side.seconds)));
    if (!side.scores.empty()) grid.set(side.stage + ", score", run, fmt::format("{:.6g}", median(side.scores)));
    if (side.peak_bytes) grid.set(side.stage + ", memory", run, format_bytes(*side.peak_bytes));
    if (side.size_bytes) grid.set(side.stage + ", size", run, format_bytes(*side.size_bytes));
  }
}

std::string format_comparison(const std::vector<PastRun>& runs, const Style& style) {
  Grid grid{runs.size()};
  std::string changes;
  for (size_t index = 0; index < runs.size(); ++index) {
    const auto& [number, ended, result, changed] = runs[index];
    grid.set("", index, style.bold(fmt::format("run {}", number)));
    grid.set("ended", index, ended);
    const Finding* failure = first_error(result.findings);
    grid.set("outcome", index, failure == nullptr ? "done" : style.red(failure->code));
    grid.set("took", index, format_seconds(result.seconds));
    for (const auto& stage : result.stages) {
      if (const auto& measurement = stage.outputs.measurement; measurement && !measurement->sides.empty())
        add_measurement(*measurement, index, grid);
    }
    if (index == 0) continue;
    changes += fmt::format("\n{}\n", style.bold(fmt::format("From run {} to run {}:", runs[index - 1].number, number)));
    if (changed.empty()) changes += "  nothing changed\n";
    for (const auto& change : changed) changes += fmt::format("  {}\n", printable(change));
  }
  return format_table(grid.rows, "") + changes;
}

Json comparison_json(const std::vector<PastRun>& runs) {
  Json list = Json::array();
  for (const auto& [number, ended, result, changes] : runs)
    list.push(Json::object({{"number", number}, {"ended", ended}, {"changes", changes}, {"result", result.to_json()}}));
  return list;
}

}  // namespace

ExitStatus compare(const Arguments& arguments) {
  const WorkDir work = find_work_dir(arguments);
  std::vector<PastRun> runs = read_history(work.history(), arguments.last_runs);
  // A run that was killed has a result, and no place in the history.
  if (runs.empty()) runs.push_back({.number = 1, .result = last_result(work)});
  if (arguments.json)
    print_json(arguments, {}, Json::object({{"runs", comparison_json(runs)}}));
  else
    print_output(arguments, format_comparison(runs, output_style(arguments)));
  return ExitStatus::done;
}

}  // namespace pgo::cli
