// Profiles that outlive their work directory. Each entry is one archive, which appears by a rename, so runs can share
// a store with no lock. It holds the training's record, and whatever does not match that record is only a miss.
#pragma once

#include "driver/engine/record.hpp"

namespace pgo {

struct StoredProfile {
  Record record;
  // The profile that the trained build was itself optimized with, by its file's name.
  std::string parent;
};

class ProfileStore {
 public:
  explicit ProfileStore(const fs::path& directory) : directory_(directory / "profiles-v1") {}

  void put(const std::string& key, const StoredProfile& profile) const;
  // Unpacks the entry into `directory`, to which the record then refers.
  std::optional<StoredProfile> get(const std::string& key, const fs::path& directory) const;

 private:
  fs::path entry(const std::string& key) const { return directory_ / (key + ".tar.gz"); }

  fs::path directory_;
};

// The record of the same files in another directory.
Record relocated(const Record& record, const fs::path& directory);

}  // namespace pgo
