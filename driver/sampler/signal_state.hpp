// What a thread would do with each signal, and which are waiting for it.
#pragma once

#include <sys/types.h>

#include <cstdint>

namespace pgo::sampler {

constexpr uint64_t signal_bit(int signal) { return uint64_t{1} << static_cast<unsigned>(signal - 1); }

// All are empty once the thread has gone.
struct SignalState {
  static SignalState of(pid_t thread);
  uint64_t deliverable() const { return pending & ~blocked; }

  uint64_t pending = 0;
  uint64_t blocked = 0;
  uint64_t caught = 0;
  uint64_t ignored = 0;  // by choice or by default
  bool has_seccomp = false;
};

}  // namespace pgo::sampler
