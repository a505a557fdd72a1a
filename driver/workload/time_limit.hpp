// For runs that only check that a workload gets going.
//
// A program that is stopped halfway may leave a file half written. So only a job that is confined is ever stopped, and
// its writes never reach the user's files. Any other runs to its end.
#pragma once

#include "driver/util/clock.hpp"
#include "driver/workload/job_runner.hpp"

namespace pgo {

class TimeLimit : public WorkloadHooks {
 public:
  // Without `may_cut_jobs`, the limit only keeps further jobs from starting.
  TimeLimit(const Workload& workload, double seconds, bool may_cut_jobs)
      : workload_(workload), seconds_(seconds), may_cut_jobs_(may_cut_jobs) {}

  // False if the time was up first. Throws workload-failed.
  bool run(std::vector<Job> jobs, Runner& runner, const std::string& log_name) {
    for (auto& job : jobs) {
      // A script or a server may also act on what is not a file.
      if (!may_cut_jobs_ || !workload_.cases[job.case_index].repeatable) continue;
      const Confinement confinement = job.confined_to({});
      if (confinement.means() != Confinement::Means::none) job.command.confinement = confinement;
    }
    clock_ = {};
    try {
      run_jobs(workload_, jobs, runner, {.log_name = log_name, .journal = false}, this);
    } catch (const TimeIsUp&) {
      runner.progress().allow_stopping(true);
      return false;
    }
    return true;
  }
  // If so, a failure may be due to the confinement, and proves nothing.
  bool has_confined() const { return has_confined_; }

  bool allows_parallel() const override { return false; }
  void job_running(const Job& job, const std::vector<Process*>& /*processes*/) override {
    if (clock_.seconds() > seconds_ && job.command.confinement) throw TimeIsUp{};
  }
  void prepare(Command& command, size_t /*case_index*/) override {
    if (clock_.seconds() > seconds_) throw TimeIsUp{};
    has_confined_ = has_confined_ || command.confinement;
  }

 private:
  struct TimeIsUp {};

  const Workload& workload_;
  double seconds_;
  bool may_cut_jobs_;
  bool has_confined_ = false;
  Stopwatch clock_;
};

}  // namespace pgo
