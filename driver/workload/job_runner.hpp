// Runs the jobs of a workload, side by side where the recipe allows it.
#pragma once

#include "driver/workload/job_ledger.hpp"

namespace pgo {

// Throws workload-failed, having stopped everything.
WorkloadResult run_jobs(const Workload& workload, const std::vector<Job>& jobs, Runner& runner,
                        const RunOptions& options = {}, WorkloadHooks* hooks = nullptr);

// The same workload's jobs on one tree.
struct JobList {
  const std::vector<Job>& jobs;
  RunOptions options;
};

// Starts each job of all the lists at once and on one core, so that they meet the same noise. With servers, each list
// runs a case in its turn instead. The lists must be of one length. Cases that are parallel take a core of `cores`
// each.
std::vector<WorkloadResult> run_jobs_on_shared_core(const Workload& workload, const std::vector<JobList>& lists,
                                                    const std::vector<int>& cores, Runner& runner);

}  // namespace pgo
