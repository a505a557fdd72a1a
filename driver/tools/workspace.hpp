#pragma once

#include "driver/tools/runner.hpp"
#include "driver/tools/toolchain.hpp"

namespace pgo {

// Where one operation, such as a build or a training, does its work, and with which tools.
struct Workspace {
  fs::path directory;          // the operation's own
  fs::path shared;             // for caches that outlive it
  const Toolchain* toolchain;  // null for an operation that uses none
  Runner& runner;
  FileHashes& hashes;
};

}  // namespace pgo
