// For runs that only check that a workload gets going.
#pragma once

#include "driver/util/clock.hpp"
#include "driver/workload/job_runner.hpp"

namespace pgo {

class TimeLimit : public WorkloadHooks {
 public:
  TimeLimit(const Workload& workload, double seconds) : workload_(workload), seconds_(seconds) {}

  // False if the time was up first. Throws workload-failed.
  bool run(const std::vector<Job>& jobs, Runner& runner, const std::string& log_name) {
    clock_ = {};
    try {
      run_jobs(workload_, jobs, runner, {.log_name = log_name, .journal = false}, this);
    } catch (const TimeIsUp&) {
      return false;
    }
    return true;
  }

  // A script or a server that is stopped halfway could leave its files in a state that fails the next run.
  void job_running(const Job& job, const std::vector<Process*>& /*processes*/) override {
    if (clock_.seconds() > seconds_ && workload_.cases[job.case_index].repeatable) throw TimeIsUp{};
  }
  void prepare(Command& /*command*/, size_t /*case_index*/) override {
    if (clock_.seconds() > seconds_) throw TimeIsUp{};
  }

 private:
  struct TimeIsUp {};

  const Workload& workload_;
  double seconds_;
  Stopwatch clock_;
};

}  // namespace pgo
