#include "stages/benchmark/benchmark_runner.hpp"

#include <algorithm>

#include "driver/util/shell.hpp"
#include "driver/workload/binary_watch.hpp"

namespace pgo {

BenchmarkRunner::BenchmarkRunner(const BoundWorkload& bound, const std::vector<NamedTree>& trees,
                                 const Workspace& workspace)
    : workspace_(workspace), others_(bound.others), workload_(bound.workload) {
  for (const auto& [name, tree] : trees) sides_.push_back({name, tree, make_jobs(bound, &tree, workspace)});
}

WorkloadResult BenchmarkRunner::run(size_t index, bool first) {
  Side& side = sides_[index];
  const RunOptions options{.log_name = side.stage,
                           .journal = first,
                           .show_progress = false,
                           .observe_into = workspace_.directory / "output" / side.stage,
                           .ignored_text = {side.tree.directory}};
  WorkloadResult result;
  Findings problems = findings_of([&] { result = run_jobs(workload_, side.jobs, workspace_.runner, options); });
  for (auto& finding : problems) {
    if (index == 0 || !finding.is(codes::workload_failed)) continue;
    finding = finding.as_evidence_for(error(
        codes::output_differs,
        fmt::format("\"{}\" fails where \"{}\" does not: {}", side.stage, sides_[0].stage, finding.message),
        "Optimization may have exposed undefined behaviour: try the program under -fsanitize=address,undefined."));
  }
  throw_if_error(problems);
  for (const auto& [what, digest] : result.observed) side.seen[what].insert(digest);
  side.kept = result.kept;
  return result;
}

Findings BenchmarkRunner::warm_up() {
  Findings findings;
  for (size_t index = 0; index < sides_.size(); ++index) {
    BinaryWatch watch(others_, sides_[index].tree, sides_[index].jobs);
    const WorkloadResult result = run(index, true);
    append(findings, result.findings);
    append(findings, watch.verdict(workload_));
    for (const auto& [what, digest] : result.observed) {
      if (index > 0 || digest != not_written) continue;
      findings.push_back(error(codes::workload_failed, fmt::format("the output {} was not written", what),
                               "Mend \"outputs\": a relative path starts at the case's cwd."));
    }
    throw_if_error(findings);
  }
  return findings;
}

Strings BenchmarkRunner::differences(const Side& side) const {
  Strings differing;
  for (const auto& [what, digests] : sides_[0].seen) {
    const auto own = side.seen.find(what);
    if (digests.size() == 1 && (own == side.seen.end() || own->second != digests)) differing.push_back(what);
  }
  return differing;
}

Findings BenchmarkRunner::compare_outputs() {
  // Output that holds the time of day may have changed since the baseline last ran.
  if (std::ranges::any_of(sides_, [&](const Side& side) { return !differences(side).empty(); })) run(0, false);

  const Side& baseline = sides_[0];
  Findings findings;
  Strings unstable;
  for (const auto& [what, digests] : baseline.seen) {
    if (digests.size() > 1) unstable.push_back(what);
  }
  if (!unstable.empty()) {
    findings.push_back(warning(codes::unstable_output,
                               fmt::format("\"{}\" does not agree with itself on the {}, so that is not compared",
                                           baseline.stage, join_some(unstable, 3)),
                               "Keep times and random numbers out of it, or turn the gate same_output off."));
  }
  for (const auto& side : sides_) {
    const Strings differing = differences(side);
    if (differing.empty()) continue;
    std::string fix =
        "Optimization may have exposed undefined behaviour, or changed floating-point rounding. If the "
        "difference is harmless, turn the gate same_output off.";
    if (baseline.kept.contains(differing[0]) && side.kept.contains(differing[0])) {
      fix += " To see it: " + shell_join({"diff", baseline.kept.at(differing[0]), side.kept.at(differing[0])});
    }
    findings.push_back(error(
        codes::output_differs,
        fmt::format("\"{}\" and \"{}\" differ in the {}", side.stage, baseline.stage, join_some(differing, 3)), fix));
  }
  return findings;
}

}  // namespace pgo
