// The threads below the sampler: what /proc tells of each, and which of them is owed a sample.
#pragma once

#include <sys/types.h>

#include <functional>
#include <map>

#include "driver/util/clock.hpp"
#include "driver/util/text.hpp"

namespace pgo::sampler {

// The fields of /proc/ID/stat from the state on; the name before it may hold anything.
Strings stat_fields(pid_t thread);
// The letter that ps shows, or 0 once the thread has gone.
char state_of(pid_t thread);
bool has_ended(pid_t thread);

constexpr uint64_t signal_bit(int signal) { return uint64_t{1} << static_cast<unsigned>(signal - 1); }

// What a thread would do with each signal, and which are waiting for it. All are empty once the thread has gone.
struct SignalState {
  static SignalState of(pid_t thread);
  uint64_t deliverable() const { return pending & ~blocked; }

  uint64_t pending = 0;
  uint64_t blocked = 0;
  uint64_t caught = 0;
  uint64_t ignored = 0;  // by choice or by default
  bool has_seccomp = false;
};

class Threads {
 public:
  struct Thread {
    pid_t process = 0;
    uint64_t samples_due = 1;
    uint64_t paid_until = 0;  // the time on its CPU clock up to which it has been sampled
    size_t last_state = 0;
  };

  // Processes that the sampler has started by now are its own helpers, and are left out.
  Threads();

  // Looks for new ones if any process has started since the last time.
  void discover();
  // The running threads that have used `interval` nanoseconds of CPU since their last sample. Threads for which
  // `is_taken` is true are skipped, and stay due.
  std::vector<pid_t> due(uint64_t interval, const std::function<bool(pid_t)>& is_taken);
  Thread* find(pid_t thread);
  // Nanoseconds that the thread has run, or wall-clock time where the kernel does not tell.
  static uint64_t cpu_time(pid_t process, pid_t thread);

 private:
  std::vector<pid_t> helpers_;
  std::map<pid_t, Thread> threads_;
  std::string newest_pid_;
  uint64_t next_search_ = 0;
};

}  // namespace pgo::sampler
