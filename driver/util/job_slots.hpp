// One budget of cores and memory for all the processes of a run, whichever build tool starts them.
//
// A slot is a lock on one byte of a file. Such a lock survives an exec, is not passed on to children, and ends with its
// process, so no slot is ever lost.
#pragma once

#include <optional>

#include "driver/util/files.hpp"

namespace pgo {

struct JobSlots {
  fs::path file;
  int cores = 1;
  int gibibytes = 1;

  // Puts these settings into this process's environment, for its descendants.
  void publish() const;
  // Reads the settings and removes them from the environment, since a job's own children work within its slot.
  static std::optional<JobSlots> take_published();
  bool has_idle_core() const;
};

// A core and some memory, for as long as it lives. A process can hold only one.
class JobSlot {
 public:
  // Waits until a core and the memory are free. Without `slots`, nothing is limited. Of the jobs that take turns,
  // one runs at a time.
  explicit JobSlot(std::optional<JobSlots> slots, int gibibytes = 1, bool takes_turns = false);

  // Locks a byte of another file. While it waits for that lock, it gives up its slot so that other jobs can run.
  Descriptor wait_for_turn(const fs::path& file, off_t byte);

 private:
  void take();

  std::optional<JobSlots> slots_;
  int gibibytes_;
  bool takes_turns_;
  Descriptor file_;
};

}  // namespace pgo
