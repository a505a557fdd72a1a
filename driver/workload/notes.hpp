// What earlier runs of a workload in this work directory have shown.
#pragma once

#include "driver/util/progress.hpp"
#include "driver/workload/workload.hpp"

namespace pgo {

class WorkloadNotes {
 public:
  WorkloadNotes(const fs::path& shared, const Workload& workload);

  // Whether threads or forks were seen to run the project's code at the same time.
  bool is_concurrent() const { return load_json(file(".concurrent")).boolean(); }
  void set_concurrent() const { write_file(file(".concurrent"), "true"); }

  // Whether a training has seen the project's code fork.
  bool forks() const { return is_file(file(".forks")); }
  void set_forks() const { write_file(file(".forks"), ""); }

  // The cases of a benchmark on which an optimized build has lost, and which trainings therefore take in.
  Strings slow_cases() const { return load_json(file(".slow")).texts(); }
  void set_slow_cases(const Strings& names) const { write_file(file(".slow"), Json(names).dump()); }
  static void forget_slow_cases(const fs::path& shared);

  // The index of the quickest case that ran the project's code, or 0 if no time is known.
  size_t quickest_case() const;
  // 0 if it is not known.
  double seconds_of(size_t case_index) const;
  void set_seconds(const std::map<std::string, double>& by_case) const;

 private:
  fs::path file(const char* ending) const { return stem_.string() + ending; }

  const Workload& workload_;
  fs::path stem_;
};

// Parallel stages hold this lock while they run a workload, since two workloads may use the same files or ports.
Descriptor wait_to_run_workloads(const fs::path& shared);

}  // namespace pgo
