// Runs one workload on several builds, again and again, and remembers what each gave out.
#pragma once

#include "driver/workload/job_runner.hpp"

namespace pgo {

struct NamedTree {
  std::string name;
  Tree tree;
};

class BenchmarkRunner {
 public:
  // The first tree is the baseline.
  BenchmarkRunner(const BoundWorkload& bound, const std::vector<NamedTree>& trees, const Workspace& workspace);

  // One untimed run of each side, which also proves that it runs its own binaries.
  Findings warm_up();
  double time(size_t side) { return run(side, false).seconds; }
  // output-differs for a side that disagrees with a steady baseline; unstable-output where the baseline wavers.
  Findings compare_outputs();

 private:
  struct Side {
    std::string stage;
    const Tree& tree;
    std::vector<Job> jobs;
    // Each thing that the workload gives out, with every digest that it has had.
    std::map<std::string, std::set<std::string>> seen = {};
    std::map<std::string, fs::path> kept = {};
  };

  WorkloadResult run(size_t index, bool first);
  Strings differences(const Side& side) const;

  const Workspace& workspace_;
  const OtherStages& others_;
  const Workload& workload_;
  std::vector<Side> sides_;
};

}  // namespace pgo
