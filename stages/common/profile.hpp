// A profile that has been opened and found whole, and how a stage keeps one.
#pragma once

#include <set>

#include "driver/engine/context.hpp"
#include "driver/formats/fdata.hpp"
#include "driver/formats/profile_counts.hpp"
#include "driver/formats/profile_kind.hpp"
#include "stages/common/gates.hpp"

namespace pgo {

struct Profile {
  ProfileKind kind = ProfileKind::ir;
  // By target where each binary has its own, as for BOLT; else one, under "".
  std::map<std::string, fs::path> files = {};
  ProfileCounts counts = {};
  Strings build_ids = {};
  // Of samples: how many were taken, since converters scale them, and on what.
  uint64_t observations = 0;
  std::string architecture = {};
  bool is_recording = false;  // not converted: the counts are by symbol, or by file
};

// Writes each sum that is not empty into the directory.
Profile profile_of_sums(const std::map<std::string, FdataSum>& sums, const fs::path& directory);

// Throws empty-profile or corrupt-profile if the counts are no use to anyone. `if_empty` is the first of those.
void check_counts(const ProfileCounts& counts, const Finding& if_empty);
Json profile_metrics(const Profile& profile);

// Names the files after their content, or Ninja would not notice a new profile, and describes them in the record.
void keep_profile(const Profile& profile, const Context& context, Record& record);
ProfileKind kept_kind(const Record& record);
// The profile for a target; empty if there is none.
fs::path kept_file(const Record& record, const std::string& target);
// Those of a file that `kept_file` gave.
ProfileCounts kept_counts(const fs::path& file);
ProfileCounts kept_counts(const Record& record);

// The functions that a binary defines, as `bare_symbol` spells them.
std::set<std::string, std::less<>> function_names(const fs::path& binary);

}  // namespace pgo
