// Only running threads are stopped, but one may be just entering a system call, which then ends early as if a signal
// had come. The kernel restarts most calls by itself. This hides the rest: EINTR, and transfers that were cut short.
#pragma once

#include <deque>

#include "driver/sampler/machine.hpp"

namespace pgo::sampler {

class InterruptedCall {
 public:
  // Null if the thread can go on as it is now. Otherwise it has been set to work on the rest of the call.
  static std::unique_ptr<InterruptedCall> mend(pid_t thread, const Machine& machine, Memory& memory);

  // For each later stop of the thread. True once it has the result of the whole call, and can be let go.
  bool resume(int wait_status);

 private:
  InterruptedCall(pid_t thread, std::deque<SystemCall> rest, long done);
  void issue_next();

  pid_t thread_;
  std::unique_ptr<Machine> original_ = Machine::create();
  std::deque<SystemCall> rest_;
  long done_;
  bool inside_call_ = false;
};

}  // namespace pgo::sampler
