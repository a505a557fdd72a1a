// From cases to the concrete commands that run them on one build.
#pragma once

#include "driver/tools/runner.hpp"
#include "driver/tools/toolchain.hpp"
#include "driver/workload/build.hpp"
#include "driver/workload/workload.hpp"

namespace pgo {

// Where, and on what, a workload runs.
struct Site {
  const Build* subject = nullptr;
  Resolver outer;      // for the placeholders that are not about the subject
  Environment params;  // PGO_PARAM_<NAME>
  const Toolchain* toolchain = nullptr;
  fs::path directory;         // the stage's own
  fs::path shared_directory;  // for what outlives the stage

  Resolver resolver(const fs::path& scratch) const;
};

struct Job {
  size_t case_index = 0;
  uint64_t repetition = 0;
  fs::path scratch;
  Command command;
  std::optional<Command> client;
  // By the name that they have in every build.
  std::map<std::string, fs::path> outputs;
};

// A replay's project is configured here, so this can take a while.
std::vector<Job> make_jobs(const Workload& workload, const Site& site, Runner& runner);

}  // namespace pgo
