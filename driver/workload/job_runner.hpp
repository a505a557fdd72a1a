// Runs the jobs of a workload, side by side where the recipe allows it.
#pragma once

#include "driver/workload/hooks.hpp"

namespace pgo {

// The digest of an output that a job did not write.
inline constexpr std::string_view not_written = "not written";

struct CaseResult {
  uint64_t runs = 0;
  double seconds = 0;
};

struct WorkloadResult {
  std::vector<CaseResult> cases;
  // The sum over jobs; of a server, only the client counts.
  double seconds = 0;
  // A digest of each thing that the jobs gave out, by a name that is the same for every build.
  std::map<std::string, std::string> observed;
  // Where each observed stdout was kept.
  std::map<std::string, fs::path> kept;
  Findings findings;
};

struct RunOptions {
  std::string log_name = "workload";
  bool journal = true;
  bool show_progress = true;
  // An output that an earlier run left does not count.
  bool needs_fresh_outputs = false;
  // Digest each job's stdout, exit status and outputs. Stdout is kept in this directory.
  fs::path observe_into = {};
  // Text that differs between builds for no fault of theirs: their own directories.
  Strings ignored_text = {};
};

// Throws workload-failed, having stopped everything.
WorkloadResult run_jobs(const Workload& workload, const std::vector<Job>& jobs, Runner& runner,
                        const RunOptions& options = {}, WorkloadHooks* hooks = nullptr);

}  // namespace pgo
