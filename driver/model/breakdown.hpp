// Why a benchmark came out as it did: what samples of its workload show.
#pragma once

#include "driver/model/profile.hpp"

namespace pgo {

// Where a workload's time goes, in shares that add up to 1.
struct TimeSplit {
  std::string stage;
  double own = 0;  // the tree's binaries; without samples, all code outside the kernel
  double allocator = 0;
  double libraries = 0;  // other libraries, and other programs
  double kernel = 0;
  double waiting = 0;
  std::string largest_library = {};
};

struct FunctionChange {
  std::string name;
  // In one run of the workload. A function that was inlined has none left.
  double seconds_before = 0;
  double seconds_after = 0;
};

struct Breakdown {
  TimeSplit before;
  TimeSplit after;
  // Why there are no samples; empty if there are.
  std::string not_sampled = {};
  // Of the time in the tree's binaries, the share in code that the training ran.
  std::optional<double> trained_share = {};
  // With their shares of that same time.
  HotFunctions hottest = {};
  HotFunctions untrained = {};
  // The largest first, whether gain or loss.
  std::vector<FunctionChange> changes = {};
};

}  // namespace pgo
