// One try at a training: runs the workload under a collector, and checks what arrived.
#pragma once

#include "driver/model/outputs.hpp"
#include "driver/workload/job_runner.hpp"
#include "stages/train/collector.hpp"

namespace pgo {

class TrainingRun {
 public:
  TrainingRun(const TrainingRequest& training, const Workspace& workspace, Collector& collector)
      : training_(training), workspace_(workspace), workload_(training.bound.workload), collector_(collector) {}

  // The outputs have a profile.
  Outputs run();

  // These hold once the workload has run, even if `run` then threw.
  bool ran_a_binary() const { return ran_a_binary_; }
  double processor_seconds() const { return processor_seconds_; }

 private:
  uint64_t count_without_balance() const;
  void run_passes(const std::vector<Job>& jobs, double budget);
  void name_untrained_binaries(const std::set<std::string>& ran);
  std::map<std::string, uint64_t> weights_for_later_trainings() const;
  void describe_contributions();

  const TrainingRequest& training_;
  const Workspace& workspace_;
  const Workload& workload_;
  Collector& collector_;
  Outputs outputs_;
  std::vector<CaseResult> cases_;
  uint64_t passes_ = 1;
  bool ran_a_binary_ = false;
  double processor_seconds_ = 0;
};

}  // namespace pgo
