// Stops a traced thread in its own code, and never inside a system call.
//
// It is a perf event on the thread's CPU clock that ignores ticks in the kernel. The first other tick sends SIGSTOP,
// which cannot be blocked, and the thread reports it to its tracer before it runs another instruction.
#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <csignal>

#include "driver/sampler/helper_process.hpp"

namespace pgo::sampler {

class StopTimer {
 public:
  static constexpr uint64_t period = 25'000;  // nanoseconds

  // Many containers and distributions forbid perf events.
  static bool is_available();
  static bool has_sent(const siginfo_t& signal) { return signal.si_signo == SIGSTOP && signal.si_code == POLL_HUP; }
  // Whether a timer's signal is still queued for a thread that has stopped for another reason.
  static bool is_queued_for(pid_t thread);

  explicit StopTimer(pid_t thread);
  bool is_open() const { return event_.get() >= 0; }
  // It fires at most once. The thread must stay traced until the timer is destroyed.
  void start() const;
  // Each tick costs some microseconds, which adds up in a long system call.
  void slow_down() const;
  // Nanoseconds that the thread has run since the start.
  uint64_t elapsed() const;

 private:
  Descriptor event_;
};

// If the sampler dies, a stop timer's SIGSTOP would really stop the program. The guardian then sends it SIGCONT.
class Guardian {
 public:
  Guardian();
  ~Guardian();

  // False if it has no room for another.
  bool watch(pid_t thread) { return replace(0, thread); }
  void forget(pid_t thread) { replace(thread, 0); }

 private:
  // Each watched thread has a timer open, and the usual limit is 1024 files.
  using Slots = std::array<std::atomic<pid_t>, 512>;

  static Slots& shared_slots();
  bool replace(pid_t from, pid_t to);
  void continue_all() const;

  Slots& slots_ = shared_slots();
  HelperProcess process_;
};

}  // namespace pgo::sampler
