// Which cases a training runs, and how much each one counts.
#pragma once

#include "driver/model/tree.hpp"
#include "driver/workload/workload.hpp"

namespace pgo {

class CasePlan {
 public:
  // Reads the keys "workload", "learn_from" and "balance".
  explicit CasePlan(const Fields& stage);

  // As the recipe has it, without the files that are held back.
  const Workload& workload() const { return workload_; }
  // The identity of the benchmark's workload, if this training takes in its slow cases.
  const std::string& learns_from() const { return lessons_.identity; }
  bool is_balanced() const { return is_balanced_; }

  // With the slow cases. `trained` is a build whose profile came from the same workload: its weights hold here too,
  // and of a corpus only the files are run that have one.
  Workload to_run(const fs::path& shared, const Tree* trained) const;

 private:
  Workload workload_;
  Workload lessons_;
  bool is_balanced_;
};

}  // namespace pgo
