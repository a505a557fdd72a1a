// Passes on the signals that were meant for the command but reached only the sampler.
//
// A signal does not say whether it was sent to one process or to its whole group. So a witness, a process in the same
// group that nobody has a reason to signal, is asked whether it got the signal too.
#pragma once

#include <csignal>
#include <set>

#include "driver/sampler/helper_process.hpp"

namespace pgo::sampler {

class SignalRelay {
 public:
  SignalRelay();

  // Those that the sampler must block and wait for.
  static sigset_t signals();
  void pass_on(const siginfo_t& signal, pid_t command);

 private:
  bool went_to_group(int signal);

  HelperProcess witness_;
  // Signals that the witness has reported, and of which the sampler may have more to take.
  std::set<int> witnessed_;
};

}  // namespace pgo::sampler
