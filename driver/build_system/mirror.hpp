// A second tree for rewritten binaries. Ninja's own outputs are never overwritten, and yet a rewritten binary finds
// its usual neighbours: its libraries through $ORIGIN, its data, the links that give it other names, its tests.
#pragma once

#include "driver/model/tree.hpp"
#include "driver/tools/runner.hpp"

namespace pgo {

// The mirror starts out equal to the original. A file in it must be removed before it is written.
Tree make_mirror(const Tree& original, const fs::path& directory, Runner& runner);
// The files that the mirror holds itself, and does not merely link to.
Paths own_files_of(const Tree& mirror);

}  // namespace pgo
