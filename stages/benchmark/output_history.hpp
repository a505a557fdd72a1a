// All that one build has put out in the runs of a workload, and where that differs from another build's.
#pragma once

#include "driver/workload/job_ledger.hpp"

namespace pgo {

class OutputHistory {
 public:
  void add(const WorkloadResult& result);

  // The outputs in which this build differs from `reference`. Of one that varies there, only lines count that the
  // reference always has and this build never.
  Strings differences_from(const OutputHistory& reference) const;
  // The outputs that vary, and that the recipe asked to compare.
  Strings unstable() const;
  bool varies() const;
  bool has_unconfirmed_files() const;
  bool is_stable(const std::string& what) const {
    return outputs_.contains(what) && outputs_.at(what).is_stable(runs_);
  }
  bool has_seen(const std::string& what, const std::string& digest) const {
    return outputs_.contains(what) && outputs_.at(what).digests.contains(digest);
  }

 private:
  struct Output {
    std::set<std::string> digests;
    size_t runs = 0;
    // In how many runs each line was there.
    std::map<size_t, size_t> lines;
    bool is_declared = true;

    bool is_stable(size_t all_runs) const { return digests.size() == 1 && runs == all_runs; }
  };

  std::map<std::string, Output> outputs_;
  size_t runs_ = 0;
};

}  // namespace pgo
