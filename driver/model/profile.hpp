// A profile that a stage made and checked, and how well one fits the code that used it.
#pragma once

#include "driver/formats/profile_counts.hpp"
#include "driver/formats/profile_kind.hpp"
#include "driver/model/json_mapping.hpp"

namespace pgo {

// A function with its part of a profile, for people to read.
struct HotFunction {
  std::string name;
  uint64_t count = 0;
  double share = 0;
};

using HotFunctions = std::vector<HotFunction>;

HotFunctions hot_functions(const ProfileCounts& counts, size_t limit = 10);

// How much a profile saw.
struct Coverage {
  uint64_t functions = 0;  // that ran
  uint64_t samples = 0;
  // Only counters also list the functions that never ran.
  std::optional<uint64_t> known_functions = {};
  HotFunctions hottest = {};
  std::string architecture = {};  // of the machine, for samples

  Json to_json() const;
  static Coverage from_json(const Json& json);
};

struct Profile {
  ProfileKind kind = ProfileKind::ir;
  // By target where each binary has its own, as for BOLT; else one, under "". Each is named after its content.
  std::map<std::string, fs::path> files = {};
  fs::path largest_file = {};
  Coverage coverage = {};
  // The name of the profile that the trained build was itself compiled with, if any.
  std::string parent = {};
  // The targets of the trained build that never ran. The profile would only mislead their compiles.
  Strings untrained_targets = {};
  // Of samples: static functions have a suffix, which is a hash of their file's path.
  bool has_unique_names = false;
  fs::path source_directory = {};  // of the trained build; empty for an import

  // The weights of the cases that a later training on the same workload needs, by their names.
  std::map<std::string, uint64_t> case_weights = {};

  // Whether the names of its static functions depend on where their files were.
  bool depends_on_paths() const { return kind == ProfileKind::ir || kind == ProfileKind::cs || has_unique_names; }

  // Empty if there is none for the target.
  fs::path file_for(const std::string& target) const;
  // With the list of counts that lies beside each.
  Paths all_files() const;
  ProfileCounts counts() const;
  // The same files in another directory.
  Profile moved_to(const fs::path& directory) const;
};

// Where the counts of a profile's file are listed by function, so that gates need no tool to read them.
fs::path counts_file_of(const fs::path& profile_file);

struct Fit {
  // The part of the profile's counts that no longer fits the code.
  double stale_share = 0;
  HotFunctions stale_functions = {};
  std::string profile_from = {};  // a stage

  Json to_json() const;
  static Fit from_json(const Json& json);
};

}  // namespace pgo
