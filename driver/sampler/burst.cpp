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

// A step raises SIGTRAP, and the kernel resets the program's handler if that is blocked or ignored.
class Stepper {
 public:
  Stepper(pid_t thread, Machine& machine, Memory& memory, Burst& burst, size_t wanted)
      : thread_(thread), machine_(machine), memory_(memory), burst_(burst), wanted_(wanted) {
    allowed_ = (SignalState::of(thread).ignored & trap_bit) == 0 &&
               ptrace(PTRACE_GETSIGMASK, thread, sizeof mask_, &mask_) == 0;
    set_mask(mask_ & ~trap_bit);
  }
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;
  ~Stepper() { set_mask(mask_); }

  void run() {
    memory_.attach(thread_);
    while (allowed_ && burst_.branches.size() < wanted_ && burst_.steps < most_steps && step()) {
    }
  }

 private:
  void set_mask(uint64_t mask) const {
    if ((mask_ & trap_bit) != 0) ptrace(PTRACE_SETSIGMASK, thread_, sizeof mask, &mask);
  }

  bool step() {
    const uint64_t from = machine_.program_counter();
    const auto instruction = machine_.next_instruction(memory_);
    if (!instruction || ptrace(PTRACE_SINGLESTEP, thread_, nullptr, nullptr) != 0) return false;
    ++burst_.steps;
    const auto status = wait_for_stop(thread_);
    siginfo_t cause{};
    if (!status || !WIFSTOPPED(*status) || *status >> 8 != SIGTRAP ||
        ptrace(PTRACE_GETSIGINFO, thread_, nullptr, &cause) != 0 || cause.si_code != TRAP_TRACE) {
      burst_.wait_status = status;
      return false;
    }
    if (!machine_.load(thread_)) return false;
    const uint64_t to = machine_.program_counter();
    if (instruction->always_branches || (instruction->can_branch && to != instruction->following))
      burst_.branches.push_back({from, to});
    return instruction->can_branch || to == instruction->following;
  }

  pid_t thread_;
  Machine& machine_;
  Memory& memory_;
  Burst& burst_;
  size_t wanted_;
  uint64_t mask_ = 0;
  bool allowed_ = false;
};

}  // namespace

Burst record_burst(pid_t thread, Machine& machine, Memory& memory, Technique technique, size_t wanted) {
  Burst burst;
  memory.attach(thread);
  if (technique == Technique::forecast) {
    burst.branches = machine.forecast(memory, wanted);
    return burst;
  }
  const auto expected = technique == Technique::verify ? machine.forecast(memory, wanted) : std::vector<Branch>{};
  Stepper(thread, machine, memory, burst, wanted).run();
  const auto [forecast_end, real_end] = std::ranges::mismatch(expected, burst.branches);
  burst.mispredicted = forecast_end != expected.end() && real_end != burst.branches.end();
  return burst;
}

}  // namespace pgo::sampler
