// From cases to the concrete commands that run them on one tree.
#pragma once

#include "driver/model/tree.hpp"
#include "driver/tools/workspace.hpp"
#include "driver/workload/workload.hpp"

namespace pgo {

struct WorkloadParam {
  std::optional<std::string> value;
  bool used_in_placeholder = false;
};

// The recipe's params by name. Commands get them as PGO_PARAM_<NAME>.
using WorkloadParams = std::map<std::string, WorkloadParam>;

// Known only so that a workload which runs another stage's binary by mistake can be caught.
struct OtherStages {
  std::function<Trees()> trees = [] { return Trees(); };
  bool run_meanwhile = false;
  bool run_elsewhere = false;
};

// A workload with all that it needs to run on any tree.
struct BoundWorkload {
  Workload workload;
  Resolver outer;  // for the placeholders that are not about the tree under test
  WorkloadParams params = {};
  OtherStages others = {};

  // Without a subject, ${binary} and ${build} stay as they are.
  Resolver resolver(const Tree* subject, const fs::path& scratch) const;
};

struct Job {
  size_t case_index = 0;
  uint64_t repetition = 0;
  fs::path scratch;
  Command command;
  std::optional<Command> client;
  // By the name that they have in every build.
  std::map<std::string, fs::path> outputs;

  // The job can write to these places and to its scratch directory. Its other writes end with it.
  Confinement confined_to(Paths writable) const;
};

// A replay's project is configured here, so this can take a while.
std::vector<Job> make_jobs(const BoundWorkload& bound, const Tree* subject, const Workspace& workspace);

}  // namespace pgo
