#pragma once

#include "driver/project/project_model.hpp"
#include "stages/build/build.hpp"

namespace pgo {

// The build's flags, without those that serve only the driver's checks and caches.
Optimization optimization_of(const BuildRequest& request, const CompileCommands& commands, const Toolchain& toolchain,
                             const Strings& llvm_options);

}  // namespace pgo
