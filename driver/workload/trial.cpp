#include "driver/workload/trial.hpp"

#include <algorithm>

#include "driver/workload/census.hpp"
#include "driver/workload/notes.hpp"
#include "driver/workload/time_limit.hpp"

namespace pgo {
namespace {

// A wrong path or argument shows at once, so a short run is enough.
constexpr double longest_trial = 2;

class TrialWatch : public TimeLimit {
 public:
  TrialWatch(const Workload& workload, const Tree& tree, bool may_cut_jobs)
      : TimeLimit(workload, longest_trial, may_cut_jobs) {
    for (const auto& binary : tree.binaries) census_.watch(binary.file);
  }

  double tick_seconds() const override { return 0.005; }
  void job_running(const Job& job, const std::vector<Process*>& processes) override {
    census_.look(processes);
    TimeLimit::job_running(job, processes);
  }
  bool saw_concurrency() const { return census_.saw_threads() || census_.saw_forks(); }

 private:
  Census census_;
};

Findings attempt(const std::vector<BoundWorkload>& workloads, const Tree& tree, bool may_cut_jobs,
                 const Workspace& workspace) {
  bool was_confined = false;
  for (BoundWorkload bound : workloads) {
    Workload& workload = bound.workload;
    // Tests and replays need more to be built, and check their paths by themselves.
    if (std::ranges::any_of(workload.cases, [](const Case& each) { return each.ctest || each.replay; })) break;
    for (auto& each : workload.cases) each.repeat = 1;
    workspace.runner.progress().activity(fmt::format("trying the workload \"{}\"", workload.name));
    TrialWatch watch(workload, tree, may_cut_jobs);
    bool is_whole = false;
    Findings problems =
        findings_of([&] { is_whole = watch.run(make_jobs(bound, &tree, workspace), workspace.runner, "first-try"); });
    was_confined = was_confined || watch.has_confined();
    if (watch.saw_concurrency()) WorkloadNotes(workspace.shared, workload).set_concurrent();
    if (!problems.empty() && was_confined && may_cut_jobs) return attempt(workloads, tree, false, workspace);
    // A later workload may read what an earlier one writes.
    if (!is_whole) return problems;
  }
  return {};
}

}  // namespace

void try_workloads(const std::vector<BoundWorkload>& workloads, const Tree& tree, const Workspace& workspace) {
  Strings cases;
  for (const auto& bound : workloads) append(cases, describe_cases(bound.workload));
  const fs::path marker = workspace.directory / "tried";
  const std::string identity = hash_text(join(cases, "\n"));
  if (workloads.empty() || read_tail(marker, identity.size()) == identity) return;
  const Descriptor turn = wait_to_run_workloads(workspace.shared);
  Findings problems = attempt(workloads, tree, true, workspace);
  for (auto& problem : problems) problem.fix += " This was a first try on the first build, which is kept.";
  throw_if_error(problems);
  write_file(marker, identity);
}

}  // namespace pgo
