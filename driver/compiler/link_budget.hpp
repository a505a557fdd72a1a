// Keeps a link within the run's cores and memory.
#pragma once

#include "driver/util/text.hpp"

namespace pgo {

struct LinkNeeds {
  // An estimate from the size of its input files.
  int gibibytes = 1;
  // Large ThinLTO links take turns. Each fills every core, and the next finds the code that they share in the cache.
  bool is_alone = false;
};

LinkNeeds needs_of_link(const Strings& command);

// LTO would otherwise start a thread for each core of the machine. A limit that the project sets is kept.
void limit_lto_threads(Strings& command, int threads);

}  // namespace pgo
