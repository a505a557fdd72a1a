#include "driver/workload/job_runner.hpp"

#include <algorithm>
#include <list>
#include <ranges>
#include <span>

namespace pgo {
namespace {

class JobRunner {
 public:
  // Without `cores`, the kernel places the jobs.
  JobRunner(const Workload& workload, const std::vector<JobList>& lists, std::vector<int> cores, Runner& runner,
            WorkloadHooks& hooks)
      : workload_(workload), jobs_(lists.at(0).jobs), cores_(std::move(cores)), runner_(runner), hooks_(hooks) {
    for (const auto& [jobs, options] : lists) ledgers_.emplace_back(workload, jobs, runner, options, hooks);
  }

  std::vector<WorkloadResult> run() {
    runner_.progress().allow_stopping(false);
    // Servers would collide over their port, so with them the lists take turns.
    const size_t at_once = workload_.has_server() ? 1 : ledgers_.size();
    for (size_t first = 0; first < jobs_.size();) {
      size_t end = first;
      std::vector<size_t> cases;
      for (; end < jobs_.size() && share_batch(jobs_[first], jobs_[end]); ++end) {
        if (cases.empty() || cases.back() != jobs_[end].case_index) cases.push_back(jobs_[end].case_index);
      }
      hooks_.batch_started(cases);
      for (size_t list = 0; list < ledgers_.size(); list += at_once)
        run_batch(std::span(ledgers_).subspan(list, at_once), first, end);
      hooks_.batch_ended(cases);
      first = end;
    }
    runner_.progress().allow_stopping(true);
    std::vector<WorkloadResult> results;
    results.reserve(ledgers_.size());
    for (const auto& ledger : ledgers_) results.push_back(ledger.result());
    return results;
  }

 private:
  // The jobs that were started together, each with the ledger of its list.
  using Lane = std::list<std::pair<JobLedger*, StartedJob>>;

  const Case& case_of(const Job& job) const { return workload_.cases[job.case_index]; }
  // ctest runs its own tests side by side.
  bool may_overlap(const Job& job) const {
    return case_of(job).parallel && !case_of(job).ctest && hooks_.allows_parallel();
  }
  bool share_batch(const Job& a, const Job& b) const {
    return a.case_index == b.case_index || (may_overlap(a) && may_overlap(b) && case_of(a).weight == case_of(b).weight);
  }

  void run_batch(std::span<JobLedger> ledgers, size_t next, size_t end) {
    const size_t wanted = may_overlap(jobs_[next]) ? static_cast<size_t>(runner_.jobs()) : 1;
    std::vector<Lane> lanes(cores_.empty() ? wanted : std::min(wanted, cores_.size()));
    while (next < end || !std::ranges::all_of(lanes, &Lane::empty)) {
      for (size_t lane = 0; lane < lanes.size() && next < end; ++lane) {
        if (!lanes[lane].empty()) continue;
        const auto core = cores_.empty() ? std::nullopt : std::optional(cores_[lane]);
        for (auto& ledger : ledgers) lanes[lane].emplace_back(&ledger, ledger.start(next, core));
        ++next;
      }
      wait_for_news(lanes);
      for (auto& lane : lanes) lane.remove_if([&](const auto& entry) { return has_ended(*entry.first, entry.second); });
      // After a failure, running jobs still finish, so that none leaves a file half written.
      if (!failure_.empty()) next = end;
    }
    if (!failure_.empty()) runner_.progress().allow_stopping(true);
    for (auto& finding : failure_) finding.workload = workload_.name;
    throw_if_error(failure_);
  }

  bool has_ended(JobLedger& ledger, const StartedJob& started) {
    bool ended = true;
    const Findings problems = findings_of([&] {
      ended = started.running->step();
      if (ended) ledger.finish(started);
    });
    if (failure_.empty()) failure_ = problems;
    return ended;
  }

  void wait_for_news(const std::vector<Lane>& lanes) {
    std::vector<Process*> processes;
    double pause = hooks_.tick_seconds();
    for (const auto& [ledger, started] : lanes | std::views::join) {
      std::ranges::copy(started.running->processes(), std::back_inserter(processes));
      if (started.running->is_polling()) pause = std::min(pause, 0.01);
    }
    Process::wait(processes, pause);
    for (const auto& [ledger, started] : lanes | std::views::join)
      hooks_.job_running(started.running->job(), started.running->processes());
    hooks_.tick();
    runner_.progress().tick();
  }

  const Workload& workload_;
  const std::vector<Job>& jobs_;
  std::vector<int> cores_;
  Runner& runner_;
  WorkloadHooks& hooks_;
  std::vector<JobLedger> ledgers_;
  Findings failure_;
};

}  // namespace

WorkloadResult run_jobs(const Workload& workload, const std::vector<Job>& jobs, Runner& runner,
                        const RunOptions& options, WorkloadHooks* hooks) {
  WorkloadHooks none;
  return JobRunner(workload, {{jobs, options}}, {}, runner, hooks != nullptr ? *hooks : none).run().at(0);
}

std::vector<WorkloadResult> run_jobs_on_shared_core(const Workload& workload, const std::vector<JobList>& lists,
                                                    const std::vector<int>& cores, Runner& runner) {
  // The jobs share a core, so each needs a longer timeout.
  Workload patient = workload;
  for (auto& each : patient.cases) {
    if (each.timeout) *each.timeout *= static_cast<double>(lists.size());
  }
  WorkloadHooks none;
  return JobRunner(patient, lists, cores, runner, none).run();
}

}  // namespace pgo
