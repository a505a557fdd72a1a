// A profile that has been opened and found whole, and how a stage keeps one.
#pragma once

#include <set>

#include "driver/formats/fdata.hpp"
#include "driver/model/profile.hpp"
#include "driver/tools/workspace.hpp"

namespace pgo {

struct ProfileData {
  ProfileKind kind = ProfileKind::ir;
  // By target where each binary has its own, as for BOLT; else one, under "".
  std::map<std::string, fs::path> files = {};
  ProfileCounts counts = {};
  Strings build_ids = {};
  // For samples: how many were taken, since converters scale the counts, and on which architecture.
  uint64_t observations = 0;
  std::string architecture = {};
  bool is_recording = false;  // not converted: the counts are by symbol, or by file

  Strings untrained_targets = {};

  Coverage coverage() const;
};

// Writes each sum that is not empty into the directory.
ProfileData profile_of_sums(const std::map<std::string, FdataSum>& sums, const fs::path& directory);

// Throws `if_empty` if there are no counts, and corrupt-profile if a count is impossibly large.
void check_counts(const ProfileCounts& counts, const Finding& if_empty);

// Moves the files to names that follow from their content. Ninja would not notice a new profile under an old name.
Profile keep_profile(const ProfileData& data, const Workspace& workspace);

// The functions that a binary defines, as `bare_symbol` spells them.
std::set<std::string, std::less<>> function_names(const fs::path& binary);

}  // namespace pgo
