// One stage's work in a fork of the driver, so that other stages can run beside it. It reports through a pipe.
#pragma once

#include "driver/engine/executor.hpp"

namespace pgo {

class StageProcess {
 public:
  StageProcess(Session& session, Task task, const Freshness& freshness);
  StageProcess(const StageProcess&) = delete;
  StageProcess& operator=(const StageProcess&) = delete;
  // Interrupts it, and waits until it is gone.
  ~StageProcess();

  int descriptor() const { return reports_.get(); }
  // Takes what it has reported. Its notes always go to the observer, and the rest only once it is shown.
  void read_reports(RunObserver& observer);
  // Makes it the stage whose progress the observer shows.
  void show(RunObserver& observer);
  void hide() { is_shown_ = false; }

  const Stage& stage() const { return task_.stage; }
  bool allows_stopping() const { return allows_stopping_; }
  bool allows_others() const { return allows_others_; }
  // Once it has ended.
  const std::optional<TaskResult>& result() const { return result_; }

 private:
  void handle(const Json& report, RunObserver& observer);

  Session& session_;
  Task task_;
  Stopwatch start_;
  pid_t pid_ = 0;
  Descriptor reports_;
  std::string unread_;
  std::string activity_;
  bool is_shown_ = false;
  bool allows_stopping_ = true;
  bool allows_others_ = false;
  std::optional<TaskResult> result_;
};

}  // namespace pgo
