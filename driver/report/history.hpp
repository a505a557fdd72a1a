// The summaries of a work directory's runs, one file for each.
#pragma once

#include "driver/engine/result.hpp"

namespace pgo {

struct PastRun {
  uint64_t number = 0;
  std::string ended = {};  // in local time
  RunResult result;
  // How its recipe, source and tools differed from those of the run before.
  Strings changes = {};
};

// `snapshot` is the recipe's. The caller must hold the work directory's lock.
void add_to_history(const fs::path& directory, const RunResult& result, const Json& snapshot);

// The last `count` runs, the oldest first. A damaged file is passed over.
std::vector<PastRun> read_history(const fs::path& directory, size_t count);

}  // namespace pgo
