// The stand-ins of stages in a rehearsal.
#pragma once

#include "driver/engine/rehearsal.hpp"
#include "driver/recipe/project.hpp"

namespace pgo {

// Adds the project's keys that can break a tool. Others belong to the project, and would only break the probe.
void add_probe_keys(const Project& project, Json& stage);

// The stand-in of a build stage, or a plain build where that stage has none.
std::string probe_build_for(Rehearsal& rehearsal, const std::string& original);

}  // namespace pgo
