// --slurm: stages as jobs. Each job is this program again, told to do one stage in the shared work directory. The run
// that submits them keeps the lock, decides what is up to date, and judges the records that they leave.
#pragma once

#include <list>

#include "driver/engine/result.hpp"
#include "driver/engine/session.hpp"

namespace pgo {

class Cluster {
 public:
  struct Ended {
    const Stage* stage;
    Findings findings;  // empty if it succeeded
    bool nothing_redone = false;
    Strings commands = {};
  };

  Cluster(Session& session, Progress& progress) : session_(session), progress_(progress) {}

  void submit(const Stage& stage, bool rehearsal_only);
  void cancel() { jobs_.clear(); }
  bool is_idle() const { return jobs_.empty(); }
  // For the next job to end.
  Ended wait();

 private:
  struct Job {
    const Stage* stage;
    ToolRun run;
    std::unique_ptr<Process> process;
  };
  Ended collect(Job& job) const;

  Session& session_;
  Progress& progress_;
  std::list<Job> jobs_;
};

// The job's side.
void work_as_job(Session& session, const std::string& stage, bool rehearsal_only, Progress& progress);

}  // namespace pgo
