// Hides that tracing has ended a system call early, by EINTR or by cutting a transfer short.
//
// That happens where there is no stop timer, and when a signal that the program ignores wakes a traced thread. Only the
// program's own call is made again, since its seccomp filter may forbid any other.
#pragma once

#include <sys/uio.h>

#include "driver/sampler/machine.hpp"

namespace pgo::sampler {

class InterruptedCall {
 public:
  // Restarts the rest of a call that was cut short. Returns nothing if the thread can go on as it is.
  static std::optional<InterruptedCall> restart(const Machine& machine);

  // For each later stop of the thread. True once it has the result of the whole call, and can be let go.
  bool resume(int wait_status);

 private:
  InterruptedCall(const Machine& machine, const SystemCall& call)
      : original_(machine), call_(call), done_(static_cast<uint64_t>(call.result)) {}
  bool read_buffers();
  // These two make `call` ask for the next bytes, and return how many. That is 0 if none are left.
  uint64_t advance_plain(SystemCall& call) const;
  uint64_t advance_vectored(SystemCall& call) const;
  // False if nothing is left.
  bool issue_next();
  bool continue_after_call();

  Machine original_;
  SystemCall call_;
  std::vector<iovec> buffers_;  // of a vectored call
  uint64_t done_;
  uint64_t asked_for_ = 0;
  bool inside_call_ = false;
};

}  // namespace pgo::sampler
