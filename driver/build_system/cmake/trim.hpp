// Frees the disk that a finished build takes beyond what later stages read.
//
// A trimmed build still counts as finished, for as long as the files that it read keep their contents. After a change
// it compiles everything again.
#pragma once

#include "driver/model/tree.hpp"

namespace pgo {

// Does nothing to a rewritten tree.
void trim_build(const Tree& tree);
bool is_trimmed(const fs::path& build);
void forget_trimming(const fs::path& build);

}  // namespace pgo
