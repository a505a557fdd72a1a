// A binary that is meant for the source tree is built elsewhere. A command, a test or an install rule that names its
// usual place must find it there all the same, and not the user's own.
#pragma once

#include "driver/build_system/build_system.hpp"

namespace pgo {

// After configuring. Without a copy of the source, it asks for one and throws.
void link_moved_binaries(const fs::path& build, const BuildSpec& spec, const Workspace& workspace);

}  // namespace pgo
