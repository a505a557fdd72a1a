// How a workload uses the machine, which decides how it can be timed.
//
// The ratio of processor time to wall time cannot tell: on a busy core, a program that computes looks as if it waited.
// So the threads are also looked at while they run. One that waits for its turn on a core counts as running.
#pragma once

#include "driver/util/clock.hpp"
#include "driver/workload/job_ledger.hpp"

namespace pgo {

struct Behaviour {
  double waiting = 0;  // the share of the time in which no thread could run
  double threads = 1;  // that run at once, when any does
  uint64_t peak_bytes = 0;
  // Describes something that two simultaneous runs would conflict over, such as a file or a socket.
  std::string shared = {};
};

class BehaviourWatch : public WorkloadHooks {
 public:
  // Files below `own_directory` belong to one run alone.
  explicit BehaviourWatch(fs::path own_directory) : own_directory_(std::move(own_directory)) {}

  void job_running(const Job& job, const std::vector<Process*>& processes) override;
  double tick_seconds() const override { return std::min(0.05, 0.002 + (clock_.seconds() / 100)); }

  // `runs` is the sum of all that was watched.
  Behaviour behaviour(const WorkloadResult& runs) const;

 private:
  void look_at_descriptors(const fs::path& process);

  fs::path own_directory_;
  Stopwatch clock_;
  // Each observation is weighted by the pause before it.
  double seconds_seen_ = 0;
  double seconds_idle_ = 0;
  double thread_seconds_ = 0;
  uint64_t peak_bytes_ = 0;
  std::string shared_;
};

}  // namespace pgo
