#pragma once

#include "driver/tools/cmake_project.hpp"
#include "stages/build/build.hpp"

namespace pgo {

// The build's flags, without those that serve only the driver's checks and caches.
Optimization optimization_of(const BuildRequest& request, const std::vector<cmake::CompileCommand>& commands,
                             const Toolchain& toolchain);

}  // namespace pgo
