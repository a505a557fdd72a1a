// Fitting a profile to the paths of the build that will use it. source_map.hpp and unique_names.hpp say why.
#pragma once

#include "driver/formats/profile_parts.hpp"
#include "driver/profile/unique_names.hpp"
#include "driver/project/project_model.hpp"

namespace pgo {

struct Relocation {
  SourceMap sources = {};
  SuffixMap suffixes = {};
  ProfileParts parts = {};
  // As `RoundedSummary` has them.
  Strings thresholds = {};
};

// The build that the profile must fit.
struct Destination {
  fs::path source_directory;
  const CompileCommands& commands;
  bool has_sub_builds = false;
  bool renames_generated_sources = false;
  // Clang takes a function with only zeros for cold, and one that the profile lacks for ordinary.
  bool omits_untrained = false;
};

// Writes `output`, whose directory is this function's own. Does no work if the last call had the same arguments.
Relocation relocate_profile(const Profile& profile, const fs::path& output, const Destination& destination,
                            const Workspace& workspace);

}  // namespace pgo
