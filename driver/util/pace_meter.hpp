// Measures how fast a core is just now.
//
// A core slows down by up to a half while its twin, or another virtual machine's, is busy, and processor time grows
// with that. So a thread on the core does the same small piece of work every few milliseconds, and times it.
#pragma once

#include <thread>
#include <vector>

namespace pgo {

class PaceMeter {
 public:
  explicit PaceMeter(int core);

  // Ends the measuring. Returns how long the work took, as a multiple of what the first meter of this process found.
  double finish();

 private:
  void measure(const std::stop_token& stop, int core);

  std::vector<double> seconds_;
  std::jthread thread_;
};

}  // namespace pgo
