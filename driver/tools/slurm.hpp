// Slurm, through srun: it waits with the job, and cancels it when it is stopped. So a job never outlives the driver.
#pragma once

#include "driver/tools/runner.hpp"

namespace pgo::slurm {

struct Request {
  std::string name;
  int cores = 1;
  uint64_t memory = 0;  // for these three, zero or empty means the cluster's default
  uint64_t minutes = 0;
  std::string constraint = {};
  std::string partition = {};
  bool exclusive = false;
};

Findings check_installation();
// job-failed if no node could ever run the job. Slurm itself would let it wait for ever.
Findings check_request(const Request& request);
Command job_command(const Request& request, const Strings& argv);
// job-failed, for a job that ended without leaving its result.
Finding explain_loss(const ToolRun& run);

}  // namespace pgo::slurm
