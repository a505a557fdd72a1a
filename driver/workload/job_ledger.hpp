// Starts the jobs of one run of a workload, and records their times and outputs.
#pragma once

#include "driver/workload/running_job.hpp"

namespace pgo {

// The digest of an output that a job did not write.
inline constexpr std::string_view not_written = "not written";

struct CaseResult {
  uint64_t runs = 0;
  double seconds = 0;
  double processor_seconds = 0;  // without the client, if only the server is under test
  // The last figure that matched the score's pattern, for each job that printed one.
  std::vector<double> scores = {};
};

struct WorkloadResult {
  std::vector<CaseResult> cases;
  // The sum over jobs; of a server, only the client counts.
  double seconds = 0;
  double seconds_stopping_servers = 0;
  // Of all processes, servers too.
  ProcessorTime processor_time;
  uint64_t peak_bytes = 0;
  // A digest of each output of the jobs, under a name that is the same for every build.
  std::map<std::string, std::string> observed;
  // For those that are text: a hash of each line, apart from lines that tell a time.
  std::map<std::string, std::set<size_t>> lines;
  // Those that the recipe does not name.
  std::set<std::string> undeclared;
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
  // Text to remove before outputs are compared, such as each build's own path.
  Strings ignored_text = {};
  // A regular expression whose first group is a figure. Lines that match are left out of the digests.
  std::string score_pattern = {};
  // Files that the workload was seen to write, whichever case it was.
  Paths seen_written = {};
  // Files at one place in these are compared with each other.
  Paths trees = {};
};

// The files that a command's arguments may name, as in "out.bin", "--output=out.bin" and "-oout.bin".
Paths files_named_by(const Command& command);

// When each file last changed. An output may be one file, a directory or a glob.
using ChangeTimes = std::map<fs::path, int64_t>;

struct StartedJob {
  std::map<std::string, ChangeTimes> outputs_before;
  // Files that it may write without the recipe saying so.
  ChangeTimes others_before;
  std::unique_ptr<RunningJob> running;
};

class JobLedger {
 public:
  JobLedger(const Workload& workload, const std::vector<Job>& jobs, Runner& runner, RunOptions options,
            WorkloadHooks& hooks);

  StartedJob start(size_t number, std::optional<int> core);
  // For a job that has ended well. Throws workload-failed if it did not make its outputs.
  void finish(const StartedJob& started);

  const WorkloadResult& result() const { return result_; }

 private:
  const Case& case_of(const Job& job) const { return workload_.cases[job.case_index]; }
  void journal(const Job& job);
  void require_outputs(const StartedJob& started) const;
  void observe_file(const std::string& what, const fs::path& file);
  void observe_undeclared(const StartedJob& started, const std::string& who);
  void observe_outputs(const StartedJob& started, const fs::path& output);
  void observe(const StartedJob& started);

  const Workload& workload_;
  const std::vector<Job>& jobs_;
  Runner& runner_;
  RunOptions options_;
  WorkloadHooks& hooks_;
  fs::path summary_log_;
  std::vector<size_t> unfinished_;
  size_t finished_ = 0;
  WorkloadResult result_;
};

}  // namespace pgo
