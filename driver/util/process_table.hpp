// The machine's processes, as /proc shows them at one moment.
#pragma once

#include <sys/types.h>

#include "driver/util/text.hpp"

namespace pgo {

struct ProcessFacts {
  pid_t pid = 0;
  std::string name;
  pid_t parent = 0;
  pid_t session = 0;
  double seconds = 0;  // of processor time
  int threads = 0;
  uint64_t resident_bytes = 0;
};

// Each comes after its parent.
std::vector<ProcessFacts> descendants_of(pid_t root);

}  // namespace pgo
