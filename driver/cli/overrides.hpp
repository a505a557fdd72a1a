// Options that are short for a change to the recipe. They edit the recipe itself, so that bundles, a cluster's jobs
// and `compare` see them as they see any other key.
#pragma once

#include "driver/cli/commands.hpp"

namespace pgo::cli {

// Throws invalid-usage.
void apply_overrides(const Arguments& arguments, Document& document);

// Writes the shell's CFLAGS and the like into the recipe, so that bundles and a cluster's jobs have them too.
void adopt_own_flags(Document& document);

}  // namespace pgo::cli
