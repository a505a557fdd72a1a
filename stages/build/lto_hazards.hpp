// Finds the files that link-time optimization would break without a word, so that they can stay out of it.
#pragma once

#include "driver/project/project_model.hpp"

namespace pgo {

// By source file, with the reason. The objects must hold machine code, as fat ones do.
std::map<std::string, std::string> find_lto_hazards(const ProjectModel& project);

// The flags that tie a build to some processors, such as -march=native. A file with flags of its own does not count,
// since the program asks the processor before it calls that.
Strings processor_flags(const CompileCommands& commands);

}  // namespace pgo
