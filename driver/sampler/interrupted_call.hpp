// Hides that tracing has ended a system call early, by EINTR or by cutting a transfer short.
//
// That happens where there is no stop timer, and when a signal that the program ignores wakes a traced thread. Only the
// program's own call is made again, since its seccomp filter may forbid any other.
#pragma once

#include "driver/sampler/transfer.hpp"

namespace pgo::sampler {

class InterruptedCall {
 public:
  // Restarts the rest of a call that was cut short. Returns null if the thread can go on as it is.
  static std::unique_ptr<InterruptedCall> restart(pid_t thread, const Machine& machine, Memory& memory);

  // For each later stop of the thread. True once it has the result of the whole call, and can be let go.
  bool resume(int wait_status);

 private:
  InterruptedCall(pid_t thread, Transfer transfer, uint64_t done);
  // False if nothing is left.
  bool issue_next();
  bool continue_after_call();

  pid_t thread_;
  std::unique_ptr<Machine> original_ = Machine::create();
  Transfer transfer_;
  uint64_t done_;
  uint64_t asked_for_ = 0;
  bool inside_call_ = false;
};

}  // namespace pgo::sampler
