// Building a program from outside the project after the project itself, so that it can train the project's libraries.
#pragma once

#include "driver/build_system/wrapped/wrapped_system.hpp"

namespace pgo {

// It sees the headers that the project's own compiles see, and is linked with the libraries among the targets.
void build_trainer(const BuildSite& site, const ProjectModel& project, const fs::path& build);

}  // namespace pgo
