// Getting a build directory configured as a fresh one would be, and no more often than needed.
//
// CMake's cache never forgets: a changed default or a library that has since been installed would go unnoticed. So
// whenever anything that configuring read has changed, CMake starts from nothing, and only compiled objects are kept.
#pragma once

#include "driver/build_system/build_spec.hpp"
#include "driver/model/observations.hpp"
#include "driver/tools/cmake.hpp"
#include "driver/tools/workspace.hpp"

namespace pgo {

struct ConfiguredBuild {
  cmake::Configuration configuration;
  Observations reads;
  bool is_new = true;
};

// The build directory is "build" in the workspace. Throws build-failed.
ConfiguredBuild configure_build(const BuildSpec& spec, const Workspace& workspace);

}  // namespace pgo
