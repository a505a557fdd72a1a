// What configuring depended on, from CMake's trace of the commands that it ran.
//
// CMake itself tracks only list files and templates. It passes over file(READ), globs, if(EXISTS), the environment, a
// version from git, and the places where find_package looked.
#pragma once

#include "driver/model/observations.hpp"
#include "driver/tools/cmake.hpp"

namespace pgo {

// `original` is the user's own source directory.
Observations read_configure_trace(const fs::path& trace, const cmake::Configuration& configuration,
                                  const fs::path& original, FileHashes& hashes);

}  // namespace pgo
