// Lets installed programs find the installed libraries, and not a system copy of the same name.
//
// Where each target goes is known only after configuring. So the driver then writes a script with the run paths that
// are needed, and configures once more if that script has changed.
#pragma once

#include "driver/project/project_model.hpp"

namespace pgo {

// `directory` holds the build directory.
inline fs::path run_paths_script(const fs::path& directory) { return directory / "run-paths.cmake"; }

// Calls of a function in inject.cmake. Empty if no run path is needed.
std::string describe_run_paths(const ProjectModel& project, const fs::path& prefix);
// Likewise, for the targets that mix C or C++ with Fortran.
std::string describe_link_languages(const ProjectModel& project);

}  // namespace pgo
