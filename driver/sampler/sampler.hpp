// Samples a command and all that it starts.
//
// A thread is traced only around the moment of its sample, and if the sampler dies, the program runs on.
#pragma once

#include "driver/sampler/burst.hpp"

namespace pgo::sampler {

struct Settings {
  fs::path output;
  Strings command;
  double overhead = 1;  // how long threads may stand still, as a share of the time that they run
  double linger = 60;   // seconds to follow what the command leaves behind
  Technique technique = Technique::forecast;
};

struct Totals {
  uint64_t bursts = 0;
  uint64_t branches = 0;
  uint64_t steps = 0;
  uint64_t mispredicted = 0;
  uint64_t refused = 0;  // times that ptrace was not allowed
  double seconds = 0;    // that threads were held
};

// Returns the command's wait status. The helper processes are gone by then, so this one may end by a signal.
std::pair<int, Totals> sample_command(Settings settings);

}  // namespace pgo::sampler
