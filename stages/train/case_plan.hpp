// Which cases a training runs, and how much each one counts.
#pragma once

#include "driver/model/tree.hpp"
#include "driver/workload/workload.hpp"

namespace pgo {

struct CasePlan {
  // Reads the keys "workload", "learn_from" and "balance".
  explicit CasePlan(const Fields& stage);

  // With the slow cases. `trained` is a build whose profile came from the same workload: its weights hold here too,
  // and of a corpus only the files are run that have one.
  Workload to_run(const fs::path& shared, const Tree* trained) const;

  // As the recipe has it, without the files that are held back.
  Workload workload;
  // The benchmark's workload, if this training takes in its slow cases.
  Workload lessons;
  bool is_balanced;
};

}  // namespace pgo
