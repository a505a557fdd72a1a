#include "stages/benchmark/benchmark_runner.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <random>

#include "driver/formats/elf.hpp"
#include "driver/util/pattern.hpp"
#include "driver/util/shell.hpp"
#include "driver/workload/binary_watch.hpp"

namespace pgo {
namespace {

constexpr int runs_to_rule_out_luck = 4;

// What __DATE__ and __TIME__ have left in some trees and not in all.
Strings build_times_in(const std::vector<NamedTree>& trees) {
  static const Pattern time(R"(\d\d:\d\d:\d\d|[A-Z][a-z]{2} [ \d]\d \d{4})");
  std::map<std::string, std::set<std::string>> holders;
  for (const auto& [name, tree] : trees) {
    for (const auto& binary : tree.binaries) {
      const std::string constants = section_of(binary.file, ".rodata");
      for (const auto& match : time.find_all(constants)) holders[std::string(match[0])].insert(name);
    }
  }
  std::erase_if(holders, [&](const auto& entry) { return entry.second.size() == trees.size(); });
  const auto times = holders | std::views::keys;
  return {times.begin(), times.end()};
}

}  // namespace

BenchmarkRunner::BenchmarkRunner(const BoundWorkload& bound, const std::vector<NamedTree>& trees,
                                 std::string score_pattern, const Workspace& workspace)
    : workspace_(workspace),
      others_(bound.others),
      workload_(bound.workload),
      score_pattern_(std::move(score_pattern)) {
  for (const auto& [name, tree] : trees) {
    // Each side has its own scratch directories. Their names have equal lengths, since path length can affect speed.
    Workspace own = workspace;
    own.directory /= fmt::format("side-{:03}", sides_.size());
    sides_.push_back({name, tree, own.directory, make_jobs(bound, &tree, own)});
  }
  build_times_ = build_times_in(trees);
}

RunOptions BenchmarkRunner::options_for(const Side& side, bool first) const {
  Strings own_paths;
  for (const auto& binary : side.tree.binaries) own_paths.push_back(binary.file);
  // A workload may name one side's tree in the runs of all, as for its headers.
  Paths trees;
  for (const auto& each : sides_) own_paths.push_back(trees.emplace_back(each.tree.directory));
  // Backwards, so that "app-tool" goes before "app".
  std::ranges::sort(own_paths, std::greater());
  own_paths.push_back(side.directory);
  append(own_paths, build_times_);
  return {.log_name = side.stage,
          .journal = first,
          .show_progress = false,
          .observe_into = workspace_.directory / "output" / side.stage,
          .ignored_text = own_paths,
          .score_pattern = score_pattern_,
          .seen_written = seen_written_,
          .trees = trees};
}

WorkloadResult BenchmarkRunner::run(size_t index, bool first, WorkloadHooks* hooks) {
  Side& side = sides_[index];
  WorkloadResult result;
  Findings problems =
      findings_of([&] { result = run_jobs(workload_, side.jobs, workspace_.runner, options_for(side, first), hooks); });
  for (auto& finding : problems) {
    if (index == 0 || !finding.is(codes::workload_failed)) continue;
    finding = finding.as_evidence_for(
        error(codes::output_differs,
              fmt::format("\"{}\" fails where \"{}\" does not: {}", side.stage, sides_[0].stage, finding.message),
              "Try the command by hand."));
    finding.side = side.stage;
  }
  throw_if_error(problems);
  if (!score_pattern_.empty() &&
      std::ranges::all_of(result.cases, [](const CaseResult& each) { return each.scores.empty(); })) {
    Finding finding = error(
        codes::workload_failed,
        fmt::format("on \"{}\", the workload printed no positive figure that matches {}", side.stage, score_pattern_),
        fmt::format("Correct the score's \"pattern\". What the workload printed is in {}.",
                    short_path(options_for(side, first).observe_into)));
    finding.side = side.stage;
    throw Failure(finding);
  }
  side.outputs.add(result);
  side.kept = result.kept;
  return result;
}

WorkloadResult BenchmarkRunner::run_first(size_t side, WorkloadHooks& hooks) {
  BinaryWatch watch(others_, sides_[side].tree, sides_[side].jobs);
  WorkloadResult result = run(side, true, &hooks);
  append(result.findings, watch.verdict(workload_));
  for (const auto& [what, digest] : result.observed) {
    if (side > 0 || digest != not_written) continue;
    result.findings.push_back(error(codes::workload_failed, fmt::format("the output {} was not written", what),
                                    "Correct \"outputs\": a relative path starts at the case's cwd."));
  }
  throw_if_error(result.findings);
  return result;
}

// Whether the side produced an output not seen before, among those on which the baseline has been stable.
bool BenchmarkRunner::is_news(const Side& side, const WorkloadResult& result) const {
  return std::ranges::any_of(result.observed, [&](const auto& entry) {
    return !side.outputs.has_seen(entry.first, entry.second) && sides_[0].outputs.is_stable(entry.first);
  });
}

std::optional<std::vector<WorkloadResult>> BenchmarkRunner::run_on_shared_core(const std::vector<size_t>& order,
                                                                               const std::vector<int>& cores) {
  std::vector<JobList> lists;
  lists.reserve(order.size());
  for (const size_t side : order) lists.push_back({sides_[side].jobs, options_for(sides_[side], false)});
  std::vector<WorkloadResult> in_order;
  // A failure here only ends the sharing. A side that is really broken fails again alone, and is reported then.
  if (!succeeds([&] { in_order = run_jobs_on_shared_core(workload_, lists, cores, workspace_.runner); }))
    return std::nullopt;
  std::vector<WorkloadResult> results(sides_.size());
  for (size_t place = 0; place < order.size(); ++place) {
    const size_t side = order[place];
    results[side] = std::move(in_order[place]);
    // The output may hold the time of day. Then the baseline's changes too when it runs alone.
    if (is_news(sides_[side], results[side])) run(0);
    if (is_news(sides_[side], results[side])) return std::nullopt;
  }
  return results;
}

void BenchmarkRunner::reload_binaries(const std::vector<size_t>& sides) const {
  Paths files;
  for (const size_t side : sides) {
    for (const auto& binary : sides_[side].tree.optimized()) files.push_back(binary.file);
  }
  for (const auto& file : files) {
    const Descriptor descriptor(file, O_RDONLY);
    fdatasync(descriptor.get());
    posix_fadvise(descriptor.get(), 0, 0, POSIX_FADV_DONTNEED);
  }
  // In another order each time, or each would get back the pages that it gave up.
  std::ranges::shuffle(files, std::mt19937(std::random_device()()));
  for (const auto& file : files) for_each_block(file, [](std::string_view) {});
}

std::set<fs::path> BenchmarkRunner::named_paths() const {
  std::set<fs::path> paths;
  for (const auto& job : sides_[0].jobs) {
    if (!workload_.cases[job.case_index].replay)
      std::ranges::copy(files_named_by(job.command), std::inserter(paths, paths.end()));
  }
  return paths;
}

bool BenchmarkRunner::all_agree_so_far() const {
  return std::ranges::all_of(sides_, [&](const Side& side) { return differences(side).empty(); });
}

Findings BenchmarkRunner::compare_outputs() {
  const Side& baseline = sides_[0];
  const auto differs = [&](const Side& side) { return !differences(side).empty(); };
  // Output that holds the time of day may have changed since the baseline last ran. A file that the recipe does not
  // name counts only once the baseline has written it twice.
  if (std::ranges::any_of(sides_, differs) || baseline.outputs.has_unconfirmed_files()) run(0);
  // Where the output varies, a few runs may have a line in common by luck.
  for (int more = 0; more < runs_to_rule_out_luck && baseline.outputs.varies() && std::ranges::any_of(sides_, differs);
       ++more) {
    run(0);
    run(static_cast<size_t>(std::ranges::find_if(sides_.begin() + 1, sides_.end() - 1, differs) - sides_.begin()));
  }

  Findings findings;
  if (const Strings unstable = baseline.outputs.unstable(); !unstable.empty()) {
    findings.push_back(warning(
        codes::unstable_output,
        fmt::format("\"{}\" does not agree with itself on the {}, so only the lines that never vary are compared",
                    baseline.stage, join_some(unstable, 3)),
        "Keep times and random numbers out of it, or turn the gate same_output off."));
  }
  for (const auto& side : sides_) {
    const Strings differing = differences(side);
    if (differing.empty()) continue;
    std::string fix = "Look at the difference";
    if (baseline.kept.contains(differing[0]) && side.kept.contains(differing[0])) {
      fix += ": " + shell_join({"diff", baseline.kept.at(differing[0]), side.kept.at(differing[0])});
    } else {
      fix += " by running the workload on both.";
    }
    findings.push_back(error(
        codes::output_differs,
        fmt::format("\"{}\" and \"{}\" differ in the {}", side.stage, baseline.stage, join_some(differing, 3)), fix));
    findings.back().workload = workload_.name;
    findings.back().side = side.stage;
    findings.back().advice = fix;
  }
  return findings;
}

}  // namespace pgo
