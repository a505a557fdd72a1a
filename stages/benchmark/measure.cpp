#include "stages/benchmark/measure.hpp"

#include <algorithm>
#include <random>

namespace pgo {
namespace {

// Below this, starting the process and the clock's jitter are much of what is measured.
constexpr double shortest_useful_seconds = 0.02;

}  // namespace

Outputs measure(const MeasureRequest& request, const Workspace& workspace) {
  const std::vector<NamedTree>& sides = request.sides;
  BenchmarkRunner runner(request.bound, sides, workspace);
  Progress& progress = workspace.runner.progress();
  progress.activity("warming up");
  Outputs outputs{.findings = runner.warm_up()};
  Measurement& measurement = outputs.measurement.emplace();

  if (std::ranges::any_of(sides, [](const NamedTree& side) { return !side.tree.emulator.empty(); })) {
    measurement.output_findings = runner.compare_outputs();
    outputs.findings.push_back(note(
        codes::not_timed,
        fmt::format("\"{}\" runs under an emulator, so outputs were compared and nothing was timed", sides.back().name),
        "Time the installed binaries on the target."));
    return outputs;
  }

  progress.activity("timing");
  TimingPlan plan = request.plan;
  plan.seed = std::random_device()();
  const Timings timings = time_in_pairs(
      sides.size(), plan, [&](size_t side) { return runner.time(side); },
      [&](size_t done, size_t total) { progress.advance(done, total); });
  for (size_t side = 0; side < sides.size(); ++side)
    measurement.sides.push_back({sides[side].name, timings[side], estimate_speedup(timings[0], timings[side])});
  measurement.output_findings = runner.compare_outputs();
  if (const double typical = median(timings[0]); typical < shortest_useful_seconds) {
    outputs.findings.push_back(
        warning(codes::short_workload,
                fmt::format("the workload takes only {:.1f} ms, which is too short to time well", typical * 1000),
                "Give it more input: aim for a few tenths of a second or more."));
  }
  return outputs;
}

}  // namespace pgo
