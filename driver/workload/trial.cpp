#include "driver/workload/trial.hpp"

#include <algorithm>

#include "driver/util/clock.hpp"
#include "driver/workload/job_runner.hpp"

namespace pgo {
namespace {

// Mistakes of this kind show at once.
constexpr double longest_trial = 2;

struct LongEnough {};

class TrialLimit : public WorkloadHooks {
 public:
  explicit TrialLimit(const Workload& workload) : workload_(workload) {}

  // A script or a server that is stopped halfway could leave its files in a state that fails the real run.
  void job_running(const Job& job, const std::vector<Process*>& /*processes*/) override {
    if (clock_.seconds() > longest_trial && workload_.cases[job.case_index].repeatable) throw LongEnough{};
  }
  void prepare(Command& /*command*/, size_t /*case_index*/) override {
    if (clock_.seconds() > longest_trial) throw LongEnough{};
  }

 private:
  const Workload& workload_;
  Stopwatch clock_;
};

// False if not all of it ran.
bool try_workload(BoundWorkload bound, const Tree& tree, const Workspace& workspace) {
  Workload& workload = bound.workload;
  // Tests and replays need more to be built, and check their paths by themselves.
  if (std::ranges::any_of(workload.cases, [](const Case& each) { return each.ctest || each.replay; })) return false;
  for (auto& each : workload.cases) each.repeat = 1;
  workspace.runner.progress().activity(fmt::format("trying the workload \"{}\"", workload.name));
  TrialLimit limit(workload);
  try {
    Findings problems = findings_of([&] {
      run_jobs(workload, make_jobs(bound, &tree, workspace), workspace.runner, {.log_name = "trial", .journal = false},
               &limit);
    });
    for (auto& problem : problems) problem.fix += " This was a trial on the first build, which is kept.";
    throw_if_error(problems);
  } catch (const LongEnough&) {
    return false;
  }
  return true;
}

}  // namespace

void try_workloads(const std::vector<BoundWorkload>& workloads, const Tree& tree, const Workspace& workspace) {
  Strings cases;
  for (const auto& bound : workloads) append(cases, describe_cases(bound.workload));
  const fs::path marker = workspace.directory / "tried";
  const std::string identity = hash_text(join(cases, "\n"));
  if (workloads.empty() || read_tail(marker, identity.size()) == identity) return;
  // A later workload may read what an earlier one writes.
  for (const auto& bound : workloads) {
    if (!try_workload(bound, tree, workspace)) break;
  }
  write_file(marker, identity);
}

}  // namespace pgo
