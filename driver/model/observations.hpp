// What some work turned out to depend on, and how each of those things stood at the time.
//
// A recipe cannot name everything: a compiler finds its own headers, and a script opens its own data. So the work
// notes what it read, and is done again when any of that has changed.
#pragma once

#include <array>
#include <set>

#include "driver/util/hash.hpp"
#include "driver/util/read_watch.hpp"

namespace pgo {

// The file that marks a work directory.
inline constexpr const char* work_directory_marker = ".pgo-driver-work";
bool is_work_directory(const fs::path& directory);
// True for the directories that a search through the user's files skips: work directories and .git.
bool holds_no_inputs(const fs::path& directory);
// The directories among `wanted` that are worth watching. Busy ones, such as $HOME and /tmp, are left out.
std::set<fs::path> watchable(std::set<fs::path> wanted);

// The file, or those below the directory. None if they are too many to look at in every run.
std::optional<Paths> files_of_place(const fs::path& place);

class Observations {
 public:
  enum class Kind : uint8_t {
    file,      // its contents, whatever its time or the link that leads to it
    exists,    // whether a path exists
    glob,      // the names of the files that match a pattern
    listing,   // the names in a directory
    variable,  // of the environment
    revision,  // of the git checkout that holds a directory
    guess,     // a directory that could not be watched, whose files all count as read
    mode,      // a file's permissions
    place,     // a file, or all the files below a directory
  };

  void add(Kind kind, const std::string& subject, FileHashes& hashes);
  // Adds the files that were read, and the names beside each.
  void add(const ReadWatch::Accesses& accesses, FileHashes& hashes);
  // For each file whose directory was listed, adds the names there that have its extension.
  void add_names_beside(const std::set<fs::path>& files, const std::set<fs::path>& listed, FileHashes& hashes);
  // Also adds the names that share a file's stem. It is not for workloads, whose logs often do.
  void add_names_like(const std::set<fs::path>& files, const std::set<fs::path>& listed, FileHashes& hashes);
  void add(const Observations& more);
  // A file that changed after the work had read it. It counts as changed, however it comes to stand.
  void add_changed(const fs::path& file, Kind kind = Kind::file) {
    states_.at(static_cast<size_t>(kind))[file] = "changed meanwhile";
  }
  // A file that the work has changed since, with the hash that it had.
  void add_as(const fs::path& file, const std::string& hash) { states_[static_cast<size_t>(Kind::file)][file] = hash; }
  // Without what lies in the directory.
  Observations without(const fs::path& directory) const;

  Observations only(Kind kind) const;

  // The files, patterns and other subjects whose state has changed.
  Strings changed(FileHashes& hashes) const;
  // The hash of each observed file, by its path.
  const std::map<std::string, std::string>& files() const { return states_[static_cast<size_t>(Kind::file)]; }

  // Whether the file is among them only because it could not be watched.
  bool is_guess(const fs::path& file) const {
    return states_[static_cast<size_t>(Kind::guess)].contains(file.parent_path());
  }

  Json to_json() const;
  static Observations from_json(const Json& json);

 private:
  void add_walked_directories(const ReadWatch::Accesses& accesses, FileHashes& hashes);

  std::array<std::map<std::string, std::string>, 9> states_;
};

// "main.c and 2 more changed", with short paths.
std::string describe_changes(const Strings& subjects);

}  // namespace pgo
