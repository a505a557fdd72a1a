// A build's stand-in in the rehearsal.
#pragma once

#include "driver/recipe/project.hpp"

namespace pgo {

// Adds the project's keys that can break a tool. Others belong to the project, and would only break the probe.
void add_probe_keys(const Project& project, Json& stage);

}  // namespace pgo
