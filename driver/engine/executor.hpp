// Where stages do their work: in this process, or as jobs on a cluster. The pipeline decides what must run, and judges
// the records that the stages leave.
#pragma once

#include "driver/engine/freshness.hpp"
#include "driver/engine/result.hpp"

namespace pgo {

struct Task {
  const Stage& stage;
  std::string reason;
  // Its place among all stages, for the display.
  size_t number;
  size_t total;
  // Some other stage could start as well.
  bool has_peers = false;
};

struct TaskResult {
  const Stage* stage;
  Findings findings = {};  // empty if it succeeded
  // The stage ran, but found nothing to rebuild.
  bool nothing_redone = false;
  Strings commands = {};

  Json to_json() const;
  static TaskResult from_json(const Stage& stage, const Json& json);
};

// Runs the stage in this process, and saves its record if it succeeds.
TaskResult execute_stage(Session& session, const Stage& stage, const Freshness& freshness, Progress& progress);

class Executor {
 public:
  virtual ~Executor() = default;

  // Whether the selected stages can run there, as far as that can be told without starting anything.
  virtual Findings check() const = 0;
  // Tries the toolchains that are installed already on a tiny program. Throws what went wrong.
  virtual void rehearse() = 0;

  virtual bool can_start(const Stage& stage) const = 0;
  virtual void start(const Task& task, const Freshness& freshness) = 0;
  virtual bool is_idle() const = 0;
  // For the next task to end. It may return earlier, with nothing, so that another can be started.
  virtual std::optional<TaskResult> wait() = 0;
  // After a failure. Returns the stages that it stopped. The others go on to their end.
  virtual std::vector<const Stage*> wind_down() = 0;
  virtual void cancel() = 0;
};

// The one that the session's options ask for.
std::unique_ptr<Executor> make_executor(Session& session, RunObserver& observer);

}  // namespace pgo
