// A second tree for rewritten binaries. Ninja's own outputs are never overwritten, and yet a rewritten binary finds
// its usual neighbours: its libraries through $ORIGIN, its data, the links that give it other names, its tests.
#pragma once

#include "driver/tools/runner.hpp"
#include "driver/workload/build.hpp"

namespace pgo {

// The mirror starts out equal to the original. A file in it must be removed before it is written.
Build make_mirror(const Build& original, const fs::path& directory, Runner& runner);

}  // namespace pgo
