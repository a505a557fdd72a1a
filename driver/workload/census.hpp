// Which processes ran a file, and how. It reveals lost counts, and the need for atomic counters.
//
// It looks at /proc now and then, so it misses processes that end within a few hundredths of a second.
#pragma once

#include "driver/util/clock.hpp"
#include "driver/util/process.hpp"

namespace pgo {

class Census {
 public:
  struct Entry {
    double seconds = 0;  // of processor time
    bool has_live_counters = false;
    // It runs in its own pid namespace, so another process may have the same pid.
    bool in_own_namespace = false;
    bool left_its_session = false;
    bool has_threads = false;
    pid_t own_pid = 0;  // as getpid() gives it to the process
    pid_t parent = 0;
  };

  void watch(const fs::path& file) { files_.push_back(fs::weakly_canonical(file)); }

  // Skips its work when needed, so that it takes only a small share of the time however often it is called.
  void look(const std::vector<Process*>& commands);

  const std::map<pid_t, Entry>& entries() const { return entries_; }
  bool saw_threads() const;
  bool saw_forks() const;

 private:
  void look_at(const ProcessFacts& facts);

  Strings files_;
  Stopwatch clock_;
  double spent_ = 0;
  std::map<pid_t, Entry> entries_;
};

}  // namespace pgo
