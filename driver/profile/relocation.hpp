// Fitting an IR profile to the paths of the build that will use it. source_map.hpp says why.
#pragma once

#include "driver/profile/source_map.hpp"
#include "driver/tools/cmake_project.hpp"
#include "driver/tools/workspace.hpp"

namespace pgo {

struct Relocation {
  SourceMap sources = {};
  // The output held other counts before, so what was compiled with it is out of date.
  bool replaced_output = false;
};

// Writes `output`, whose directory is this function's own. Does no work if the last call had the same arguments.
Relocation relocate_profile(const fs::path& profile, const fs::path& output, const fs::path& source_directory,
                            const std::vector<cmake::CompileCommand>& commands, const Workspace& workspace);

}  // namespace pgo
