#pragma once

#include <sys/types.h>

#include "driver/util/process.hpp"
#include "driver/workload/jobs.hpp"

namespace pgo {

// How a stage takes part in the running of a workload, as training does to collect its profiles.
//
// Cases run in batches: one case alone, or neighbours that are parallel and of equal weight.
// Between two batches, no process of the workload is alive.
class WorkloadHooks {
 public:
  virtual ~WorkloadHooks() = default;

  virtual void prepare(Command& /*command*/, size_t /*case_index*/) {}
  virtual void job_ended(const Job& /*job*/, const fs::path& /*log*/) {}
  virtual void case_ended(size_t /*case_index*/) {}
  virtual void batch_started(const std::vector<size_t>& /*cases*/) {}
  virtual void batch_ended(const std::vector<size_t>& /*cases*/) {}
  virtual void tick() {}
  // For each job that is under way, before each tick.
  virtual void job_running(const Job& /*job*/, const std::vector<Process*>& /*processes*/) {}
  // The client starts when this returns.
  virtual void server_ready() {}
  virtual double tick_seconds() const { return 0.1; }
  virtual bool allows_parallel() const { return true; }
  // A process that only writes out a profile. It is waited for, and never signalled.
  virtual bool is_helper(pid_t /*pid*/) const { return false; }
};

}  // namespace pgo
