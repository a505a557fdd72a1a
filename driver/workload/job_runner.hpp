// Runs the jobs of a workload, side by side where the recipe allows it.
#pragma once

#include "driver/workload/job_ledger.hpp"

namespace pgo {

// Throws workload-failed, having stopped everything.
WorkloadResult run_jobs(const Workload& workload, const std::vector<Job>& jobs, Runner& runner,
                        const RunOptions& options = {}, WorkloadHooks* hooks = nullptr);

enum class Turns : uint8_t {
  together,      // each job of all the lists at once, so that they meet the same noise
  case_by_case,  // each list runs a case before any runs the next
};

// The same workload's jobs on one tree.
struct JobList {
  const std::vector<Job>& jobs;
  RunOptions options;
};

// Runs the lists, which must be of one length, on one core. Cases that are parallel take a core of `cores` each.
std::vector<WorkloadResult> run_jobs_on_shared_core(const Workload& workload, const std::vector<JobList>& lists,
                                                    const std::vector<int>& cores, Turns turns, Runner& runner);

}  // namespace pgo
