// Runs stages in this process, one at a time.
#pragma once

#include "driver/engine/executor.hpp"
#include "driver/engine/rehearsal_runner.hpp"

namespace pgo {

class LocalExecutor : public Executor {
 public:
  // Rehearsals happen, and are remembered, under `rehearsals`.
  LocalExecutor(Session& session, RunObserver& observer, const fs::path& rehearsals)
      : session_(session), observer_(observer), rehearsals_(session, observer, rehearsals) {}

  Findings check() const override;
  void rehearse() override;
  bool can_start() const override { return is_idle(); }
  // Returns only when the task has ended.
  void start(const Task& task) override;
  bool is_idle() const override { return ended_.empty(); }
  TaskResult wait() override;
  void cancel() override { ended_.clear(); }

 private:
  Session& session_;
  RunObserver& observer_;
  RehearsalRunner rehearsals_;
  std::vector<TaskResult> ended_;
};

}  // namespace pgo
