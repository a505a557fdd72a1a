#include "driver/engine/local_executor.hpp"

#include <poll.h>

#include "driver/engine/rehearsal.hpp"
#include "driver/util/interrupt.hpp"
#include "driver/util/machine.hpp"

namespace pgo {

namespace {

using Load = Traits::Load;

// A core must be idle for this long, since a shorter gap would be over before another stage has started.
constexpr double seconds_of_idleness = 1.5;
constexpr int poll_milliseconds = 50;

}  // namespace

Findings LocalExecutor::check() const {
  Findings findings;
  const uint64_t largest = session_.estimate().memory;
  for (const Stage* stage : session_.selected()) {
    if (is_file(session_.work().record(stage->name())) || session_.graph().is_candidate(*stage)) continue;
    Findings own = stage->check_machine();
    if (largest > usable_memory() && stage->resources().memory == largest) {
      own.push_back(warning(codes::low_resources,
                            fmt::format("the stage expects to use {} of memory, and the run has {}",
                                        format_bytes(largest), format_bytes(usable_memory())),
                            "Use a larger machine, or stop before this stage with --until."));
    }
    append(findings, in_stage(own, stage->name()));
  }
  return findings;
}

void LocalExecutor::rehearse() {
  for (const Stage* stage : session_.selected()) {
    if (!session_.toolchains().is_built(*stage)) rehearse_for(session_, *stage, rehearsals_, observer_);
  }
}

bool LocalExecutor::can_start(const Stage& stage) const {
  if (running_.empty()) return !ended_;
  const Load load = stage.traits().load;
  uint64_t memory = stage.resources().memory;
  for (const auto& other : running_) {
    // Two workloads may use the same files or ports.
    if (other.result() || (load == Load::one_core && other.stage().traits().load == load)) return false;
    memory += other.stage().resources().memory;
  }
  return load != Load::everything && memory <= usable_memory() && idle_core_.seconds() >= seconds_of_idleness;
}

void LocalExecutor::start(const Task& task, const Freshness& freshness) {
  // A toolchain that a stage builds can be tried only now.
  rehearse_for(session_, task.stage, rehearsals_, observer_);
  const Options& options = session_.options();
  if (running_.empty() &&
      (!task.has_peers || task.stage.traits().load == Load::everything || options.jobs == 1 || options.is_rehearsal)) {
    observer_.stage_started(task.stage.name(), task.number, task.total, task.reason);
    ended_ = execute_stage(session_, task.stage, freshness, observer_);
    return;
  }
  if (!running_.empty()) {
    observer_.note(fmt::format("[{}/{}] {}: starting beside {}", task.number, task.total, task.stage.name(),
                               running_.front().stage().name()));
  }
  running_.emplace_back(session_, task, freshness);
  idle_core_ = {};
}

std::optional<TaskResult> LocalExecutor::wait() {
  if (ended_) return std::exchange(ended_, std::nullopt);
  running_.front().show(observer_);
  std::vector<pollfd> pipes;
  for (const auto& process : running_) {
    if (!process.result()) pipes.push_back({process.descriptor(), POLLIN, 0});
  }
  if (!running_.front().result()) poll(pipes.data(), pipes.size(), poll_milliseconds);
  throw_if_interrupted();
  for (auto& process : running_) process.read_reports(observer_);
  observer_.tick();
  if (!std::ranges::all_of(running_, &StageProcess::allows_others) ||
      !session_.job_slots(running_.front().stage()).has_idle_core())
    idle_core_ = {};

  // A failure waits for the stages before it, so that the run stops where it would have without any overlap.
  const auto ended = std::ranges::find_if(running_, [&](const StageProcess& process) {
    return process.result() && (process.result()->findings.empty() || &process == &running_.front());
  });
  if (ended == running_.end()) return std::nullopt;
  std::optional<TaskResult> result = ended->result();
  running_.front().hide();
  running_.erase(ended);
  return result;
}

std::vector<const Stage*> LocalExecutor::wind_down() {
  std::vector<const Stage*> stopped;
  running_.remove_if([&](StageProcess& process) {
    process.read_reports(observer_);
    if (process.allows_stopping()) stopped.push_back(&process.stage());
    return process.allows_stopping();
  });
  ended_.reset();
  return stopped;
}

}  // namespace pgo
