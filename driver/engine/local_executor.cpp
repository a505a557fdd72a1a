#include "driver/engine/local_executor.hpp"

#include "driver/engine/execution.hpp"
#include "driver/util/machine.hpp"

namespace pgo {

Findings LocalExecutor::check() const {
  Findings findings;
  const uint64_t largest = session_.estimate().memory;
  for (const Stage* stage : session_.selected()) {
    if (is_file(session_.work().record(stage->name()))) continue;
    Findings own = stage->check_machine();
    if (largest > usable_memory() && stage->resources().memory == largest) {
      own.push_back(warning(codes::low_resources,
                            fmt::format("the stage expects to use {} of memory, and this machine has {}",
                                        format_bytes(largest), format_bytes(usable_memory())),
                            "Use a larger machine, or stop before this stage with --until."));
    }
    append(findings, in_stage(own, stage->name()));
  }
  return findings;
}

void LocalExecutor::rehearse() {
  for (const Stage* stage : session_.selected()) {
    if (!session_.toolchains().is_built(*stage)) rehearsals_.rehearse_for(*stage);
  }
}

void LocalExecutor::start(const Task& task) {
  // A toolchain that a stage builds can be tried only now.
  rehearsals_.rehearse_for(task.stage);
  observer_.stage_started(task.stage.name(), task.number, task.total, task.freshness.reason.value_or(""));
  ended_.push_back(execute_stage(session_, task.stage, task.freshness, observer_));
}

TaskResult LocalExecutor::wait() {
  TaskResult result = std::move(ended_.back());
  ended_.pop_back();
  return result;
}

}  // namespace pgo
