// Fitting a sample profile to the paths of the build that will use it.
//
// Under -funique-internal-linkage-names, a static function's name ends in a hash of its file's path.
#pragma once

#include "driver/model/profile.hpp"
#include "driver/profile/source_map.hpp"
#include "driver/tools/workspace.hpp"

namespace pgo {

// Old suffixes, each with its replacement.
using SuffixMap = std::map<std::string, std::string, std::less<>>;

// If the old paths are not known and most suffixes fit no file, all are dropped. Clang then goes by the names alone.
SuffixMap map_suffixes(const ProfileCounts& counts, const fs::path& old_source_directory, const BuildSources& build);

std::string with_new_suffixes(std::string_view text, const SuffixMap& suffixes);

void write_with_new_suffixes(const fs::path& profile, const SuffixMap& suffixes, const fs::path& output,
                             const Workspace& workspace);

}  // namespace pgo
