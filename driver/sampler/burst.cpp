#include "driver/sampler/burst.hpp"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "driver/sampler/threads.hpp"

namespace pgo::sampler {
namespace {

constexpr size_t most_steps = 4000;
constexpr uint64_t trap_bit = signal_bit(SIGTRAP);

// Nothing if the thread has ended in a way that is not reported yet.
// A plain waitpid could wait for ever: a leader that has died is not reported while other traced threads are unreaped.
std::optional<int> wait_for_stop(pid_t thread) {
  sigset_t news;
  sigemptyset(&news);
  sigaddset(&news, SIGCHLD);
  const timespec patience{0, 50'000'000};
  for (;;) {
    int status = 0;
    const pid_t result = waitpid(thread, &status, __WALL | WNOHANG);
    if (result != 0) return result == thread ? std::optional(status) : std::nullopt;
    if (sigtimedwait(&news, nullptr, &patience) > 0) continue;
    if (has_ended(thread)) return std::nullopt;
  }
}

// False if no other step may follow.
bool take_step(Machine& machine, Memory& memory, Burst& burst) {
  const pid_t thread = machine.thread();
  const uint64_t from = machine.program_counter();
  const auto instruction = machine.next_instruction(memory);
  if (!instruction || ptrace(PTRACE_SINGLESTEP, thread, nullptr, nullptr) != 0) return false;
  ++burst.steps;
  const auto status = wait_for_stop(thread);
  siginfo_t cause{};
  if (!status || !WIFSTOPPED(*status) || *status >> 8 != SIGTRAP ||
      ptrace(PTRACE_GETSIGINFO, thread, nullptr, &cause) != 0 || cause.si_code != TRAP_TRACE) {
    burst.wait_status = status;
    return false;
  }
  if (!machine.load()) return false;
  const uint64_t to = machine.program_counter();
  if (instruction->always_branches || (instruction->can_branch && to != instruction->following))
    burst.branches.push_back({from, to});
  return instruction->can_branch || to == instruction->following;
}

// A step raises SIGTRAP, and the kernel resets the program's handler if that is blocked or ignored.
Burst step_through(Machine machine, Memory& memory, size_t wanted) {
  const pid_t thread = machine.thread();
  uint64_t mask = 0;
  if ((SignalState::of(thread).ignored & trap_bit) != 0 || ptrace(PTRACE_GETSIGMASK, thread, sizeof mask, &mask) != 0)
    return {};
  const uint64_t without_trap = mask & ~trap_bit;
  if (mask != without_trap) ptrace(PTRACE_SETSIGMASK, thread, sizeof mask, &without_trap);
  memory.attach(thread);
  Burst burst;
  while (burst.branches.size() < wanted && burst.steps < most_steps && take_step(machine, memory, burst)) {
  }
  if (mask != without_trap) ptrace(PTRACE_SETSIGMASK, thread, sizeof mask, &mask);
  return burst;
}

}  // namespace

Burst record_burst(const Machine& machine, Memory& memory, Technique technique, size_t wanted) {
  if (technique == Technique::step) return step_through(machine, memory, wanted);
  memory.attach(machine.thread());
  std::vector<Branch> expected = machine.forecast(memory, wanted);
  if (technique == Technique::forecast) return {std::move(expected)};
  Burst burst = step_through(machine, memory, wanted);
  const auto [forecast_end, real_end] = std::ranges::mismatch(expected, burst.branches);
  burst.mispredicted = forecast_end != expected.end() && real_end != burst.branches.end();
  return burst;
}

}  // namespace pgo::sampler
