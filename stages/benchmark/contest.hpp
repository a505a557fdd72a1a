// Runs one workload on several builds, again and again, and remembers what each gave out.
#pragma once

#include "driver/engine/context.hpp"
#include "driver/workload/executor.hpp"

namespace pgo {

class Contest {
 public:
  // The first stage is the baseline.
  Contest(const Context& context, const Workload& workload, const Strings& stages);

  // One untimed run of each side, which also proves that it runs its own binaries.
  Findings warm_up();
  double time(size_t side) { return run(side, false).seconds; }
  // output-differs for a side that disagrees with a steady baseline; unstable-output where the baseline wavers.
  Findings compare_outputs();

 private:
  struct Side {
    std::string stage;
    std::vector<Job> jobs;
    // Each thing that the workload gives out, with every digest that it has had.
    std::map<std::string, std::set<std::string>> seen = {};
    std::map<std::string, fs::path> kept = {};
  };

  WorkloadResult run(size_t index, bool first);
  Strings differences(const Side& side) const;

  const Context& context_;
  const Workload& workload_;
  std::vector<Side> sides_;
};

}  // namespace pgo
