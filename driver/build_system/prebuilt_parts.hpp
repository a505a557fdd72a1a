// Tells a dependency that the user has built beforehand from a product of their own build.
//
// A copy of the source leaves out both, since they look alike. Only a build shows which of them the project makes.
#pragma once

#include "driver/build_system/source_copy.hpp"
#include "driver/findings/finding.hpp"

namespace pgo {

// Later stages, and later runs, need not find them out again.
Strings load_prebuilt_parts(const fs::path& list, const SourceTree& tree);
void save_prebuilt_parts(const fs::path& list, const SourceCopy& copy);

// After a build in the copy: those of its `left_out` that the build has asked for and has not made. `commands` is
// shell text from the recipe.
Strings missing_prebuilt_parts(const SourceCopy& copy, const std::string& commands, const Findings& problems);

}  // namespace pgo
