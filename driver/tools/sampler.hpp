// pgo-sampler, the helper that makes branch records in software.
#pragma once

#include "driver/util/files.hpp"

namespace pgo::sampler {

// Why software branch records cannot be had here; empty if they can. Tries it, once in a process.
const std::string& problem();

struct Request {
  fs::path output;
  double overhead = 1;
  double linger = 60;              // seconds to follow what the command leaves behind
  fs::path summary = "/dev/null";  // "-" for a line on stderr
};

// What goes in front of the command that is to be sampled.
Strings prefix(const Request& request);
bool is_sampler(int pid);

}  // namespace pgo::sampler
