// How the driver's flags and its launcher get into a CMake project: see caches/inject.cmake.
#pragma once

#include "driver/build_system/build_spec.hpp"
#include "driver/tools/workspace.hpp"

namespace pgo {

// A script for `cmake -C`. `injector` is where caches/inject.cmake will be.
std::string top_level_settings(const BuildSpec& spec, const Workspace& workspace);
// The part that sub-builds get too.
std::string injection_script(const BuildSpec& spec, const fs::path& injector, const Workspace& workspace);

}  // namespace pgo
