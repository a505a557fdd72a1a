// --slurm: stages as jobs. Each job is this program again, told to do one stage in the shared work directory. The run
// that submits them keeps the lock.
#pragma once

#include <list>

#include "driver/engine/executor.hpp"

namespace pgo {

class SlurmExecutor : public Executor {
 public:
  SlurmExecutor(Session& session, Progress& progress) : session_(session), progress_(progress) {}

  Findings check() const override;
  void rehearse() override;
  bool can_start(const Stage& /*stage*/) const override { return true; }
  void start(const Task& task) override;
  bool is_idle() const override { return jobs_.empty(); }
  std::optional<TaskResult> wait() override;
  // The jobs cost no time on this machine, so they are left to finish, and their work is kept.
  std::vector<const Stage*> wind_down() override { return {}; }
  void cancel() override { jobs_.clear(); }

 private:
  struct SubmittedJob {
    const Stage* stage;
    ToolRun run;
    std::unique_ptr<Process> process;
  };

  void submit(const Stage& stage, bool rehearsal_only);
  TaskResult collect(SubmittedJob& job) const;

  Session& session_;
  Progress& progress_;
  std::list<SubmittedJob> jobs_;
};

// The job's side.
void work_as_job(Session& session, const std::string& stage, bool rehearsal_only, Progress& progress);

}  // namespace pgo
