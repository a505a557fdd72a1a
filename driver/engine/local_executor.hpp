// Runs stages on this machine. One that has the machine to itself runs in this process. Another joins those that are
// running only once they have left a core idle for a while.
#pragma once

#include <list>

#include "driver/engine/executor.hpp"
#include "driver/engine/stage_process.hpp"
#include "driver/util/clock.hpp"

namespace pgo {

class LocalExecutor : public Executor {
 public:
  // Rehearsals happen, and are remembered, under `rehearsals`.
  LocalExecutor(Session& session, RunObserver& observer, fs::path rehearsals)
      : session_(session), observer_(observer), rehearsals_(std::move(rehearsals)) {}

  Findings check() const override;
  void rehearse() override;
  bool can_start(const Stage& stage) const override;
  void start(const Task& task, const Freshness& freshness) override;
  bool is_idle() const override { return !ended_ && running_.empty(); }
  std::optional<TaskResult> wait() override;
  std::vector<const Stage*> wind_down() override;
  void cancel() override { wind_down(); }

 private:
  Session& session_;
  RunObserver& observer_;
  fs::path rehearsals_;
  // Of the task that ran in this process.
  std::optional<TaskResult> ended_;
  // In the order in which they started.
  std::list<StageProcess> running_;
  Stopwatch idle_core_;
};

}  // namespace pgo
