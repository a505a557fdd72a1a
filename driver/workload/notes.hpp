// What earlier runs of a workload in this work directory have shown. It only saves time: no result depends on it.
#pragma once

#include "driver/util/progress.hpp"
#include "driver/workload/workload.hpp"

namespace pgo {

class WorkloadNotes {
 public:
  WorkloadNotes(const fs::path& shared, const Workload& workload);

  // Whether threads or forks run the project's code at the same time; nothing if that is not known.
  std::optional<bool> is_concurrent() const;
  // Once it has been seen to be, it stays so.
  void set_concurrent(bool is_concurrent) const;

  // Of the cases that ran the project's code. The first one, if none is known.
  size_t quickest_case() const;
  void set_seconds(const std::map<std::string, double>& by_case) const;

  // A build that will try the workload holds the result until it has.
  Descriptor announce_trial() const;
  void wait_for_trial(Progress& progress) const;

 private:
  fs::path file(const char* ending) const { return stem_.string() + ending; }

  const Workload& workload_;
  fs::path stem_;
};

// Stages that run side by side hold the result while they run a workload, since two may use the same files or ports.
Descriptor wait_to_run_workloads(const fs::path& shared);

}  // namespace pgo
