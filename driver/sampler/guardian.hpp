// If the sampler dies, a stop timer's SIGSTOP would really stop the program. The guardian then sends it SIGCONT.
#pragma once

#include <array>
#include <atomic>

#include "driver/sampler/helper_process.hpp"

namespace pgo::sampler {

class Guardian {
 public:
  Guardian();
  Guardian(const Guardian&) = delete;
  Guardian& operator=(const Guardian&) = delete;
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
