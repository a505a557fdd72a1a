// Running a training workload under a collector, and accounting for what came of it.
#pragma once

#include "stages/train/collector.hpp"

namespace pgo {

// The workload is repeated while the collector wants more, if that is safe, within `budget` seconds in all.
Record harvest(const Training& training, Collector& collector, double budget);

}  // namespace pgo
