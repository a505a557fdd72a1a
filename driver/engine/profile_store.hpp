// Profiles that outlive their work directory. Each entry is one archive, which appears by a rename, so runs can share
// a store with no lock. It holds the training's record, and whatever does not match that record is only a miss.
#pragma once

#include "driver/engine/record.hpp"

namespace pgo {

struct StoredProfile {
  Profile profile;
  // The rest of what the training reported.
  Json statistics = Json::object();
  Findings findings = {};
  double seconds = 0;
  uint64_t peak_bytes = 0;
  // A hash of the training's input files; empty if the entry does not tell.
  std::string input_files = {};

  // Throws std::logic_error for a record without a profile.
  static StoredProfile of(const Record& record);
  // As if the files, which must exist, lay in `directory`.
  Record to_record(const fs::path& directory) const;
};

class ProfileStore {
 public:
  explicit ProfileStore(const fs::path& directory) : directory_(directory / "profiles-v1") {}

  void put(const std::string& key, const StoredProfile& stored) const;
  // Unpacks the entry into `directory`, where the profile's files then are.
  std::optional<StoredProfile> get(const std::string& key, const fs::path& directory) const;

  fs::path entry(const std::string& key) const { return directory_ / (key + ".tar.gz"); }

 private:
  fs::path directory_;
};

}  // namespace pgo
