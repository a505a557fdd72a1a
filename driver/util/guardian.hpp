// Carries a change to files through to its end, or undoes it, even if this process is killed meanwhile.
#pragma once

#include <sys/types.h>

#include "driver/util/files.hpp"

namespace pgo {

// A child in a session of its own does the work, so that no signal for this process or its group reaches it. It also
// keeps this process's locks until it is done.
class Guardian {
 public:
  struct Steps {
    std::function<void()> apply;
    std::function<void()> keep;
    std::function<void()> undo;  // also after `apply` has failed halfway
  };

  // Returns when the change has been applied. Throws std::system_error, having undone it, if that failed.
  explicit Guardian(const Steps& steps);
  // Waits until the change is undone, or kept.
  ~Guardian() { finish(); }

  void keep();

 private:
  void finish();

  pid_t child_ = 0;
  Descriptor channel_;
};

}  // namespace pgo
