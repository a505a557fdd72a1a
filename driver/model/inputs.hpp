// A stage's one declaration of what its result depends on.
//
// The same list gives the cache key that decides whether the stage runs again, the reason that is shown for it, the
// key of its profile in the profile store, and the files that a bundle carries.
#pragma once

#include <set>

#include "driver/util/hash.hpp"

namespace pgo {

// Hashes in labelled parts, so that comparing two keys also says what changed.
struct CacheKey {
  std::map<std::string, std::string> parts;

  void add(const std::string& label, std::string_view value);
  // The labels whose parts differ, or that only one key has.
  Strings changed_since(const CacheKey& earlier) const;

  Json to_json() const { return parts; }
  static CacheKey from_json(const Json& json) { return {json.text_members()}; }
};

enum class Scope : uint8_t {
  portable,  // it shapes a profile, and means the same in another checkout or on another machine
  local,     // it stays out of the profile store's key
};

class Inputs {
 public:
  void setting(const std::string& label, const Json& value, Scope scope = Scope::portable);
  // By content. A file that does not exist counts too.
  void file(const fs::path& path, Scope scope = Scope::portable);
  // Many local files under one label.
  void file_group(const std::string& label, Paths files) { groups_[label] = std::move(files); }
  // The same where they take long to find. The label must mean the same files in every stage.
  void file_list(const std::string& label, std::function<Paths()> list) { lists_[label] = std::move(list); }
  // A directory of which only some files count. Which ones is found out by watching while the stage runs.
  void watch(const fs::path& directory) { watched_.insert(directory); }
  // The same for a build's copy of the source, if it has one.
  void watch_copy(const fs::path& directory) { copies_.insert(directory); }
  // Of the trees that earlier stages made, only the code counts, and the files that are read in these directories.
  void watch_tree(const Paths& directories) {
    copies_.insert(directories.begin(), directories.end());
    watches_trees_ = true;
  }
  // The stage delivers what it reads, so permissions count too, and any wildcard that may have chosen a file.
  void watch_closely() { is_watched_closely_ = true; }
  // Both also watch the directory. A bundle carries the files of a `project`, and only an empty copy of a `directory`,
  // which is one that commands run in.
  void project(const fs::path& directory) { watch(*projects_.insert(directory).first); }
  void directory(const fs::path& directory) { watch(*directories_.insert(directory).first); }

  CacheKey cache_key(FileHashes& hashes) const;
  // The portable inputs as text that still holds this checkout's paths.
  std::string portable_settings() const;
  // The first of each label.
  std::map<std::string, Json> portable_settings_by_label() const;
  std::string portable_files(FileHashes& hashes) const;

  std::set<fs::path> files() const;
  const std::set<fs::path>& watched() const { return watched_; }
  const std::set<fs::path>& watched_copies() const { return copies_; }
  bool watches_trees() const { return watches_trees_; }
  bool is_watched_closely() const { return is_watched_closely_; }
  const std::set<fs::path>& projects() const { return projects_; }
  const std::set<fs::path>& directories() const { return directories_; }

 private:
  struct Setting {
    std::string label;
    std::string value;
    Scope scope;
  };

  std::vector<Setting> settings_;
  std::map<fs::path, Scope> files_;
  std::map<std::string, Paths> groups_;
  std::map<std::string, std::function<Paths()>> lists_;
  std::set<fs::path> watched_;
  std::set<fs::path> copies_;
  std::set<fs::path> projects_;
  std::set<fs::path> directories_;
  bool watches_trees_ = false;
  bool is_watched_closely_ = false;
};

}  // namespace pgo
