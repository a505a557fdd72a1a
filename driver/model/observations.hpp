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
// For searches through the user's files: work directories, and git's own.
bool holds_no_inputs(const fs::path& directory);
// The directories among `wanted` that are worth watching. Many programs use the home and the temporary directory.
std::set<fs::path> watchable(std::set<fs::path> wanted);

class Observations {
 public:
  enum class Kind : uint8_t {
    file,      // its contents, whatever its time or the link that leads to it
    exists,    // whether a path exists
    glob,      // the names of the files that match a pattern
    listing,   // the names in a directory
    variable,  // of the environment
    revision,  // of the git checkout that holds a directory
  };

  void add(Kind kind, const std::string& subject, FileHashes& hashes);
  // The files that were read, and for each directory that was listed, the names of their like.
  void add(const ReadWatch::Accesses& accesses, FileHashes& hashes);
  void add(const Observations& more);

  // The subjects that no longer stand as they did.
  Strings changed(FileHashes& hashes) const;
  // The hash of each observed file, by its path.
  const std::map<std::string, std::string>& files() const { return states_[static_cast<size_t>(Kind::file)]; }

  Json to_json() const;
  static Observations from_json(const Json& json);

 private:
  std::array<std::map<std::string, std::string>, 6> states_;
};

// "main.c and 2 more changed", with short paths.
std::string describe_changes(const Strings& subjects);

}  // namespace pgo
