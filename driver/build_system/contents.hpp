// The files of a build directory that later stages can read, and keeping them equal to those of a clean build.
#pragma once

#include "driver/model/observations.hpp"

namespace pgo {

// A file or directory that only CMake and Ninja read, such as CMakeFiles.
bool is_build_machinery(const fs::path& path);

struct Contents {
  Paths files;
  Paths install_scripts;  // they are among the files, but not in the digest
  // Changes with any of the files, and with the targets of the links among them.
  std::string digest;
  // The files outside that such links lead to.
  Observations linked;
};

// After a build. The list is also kept beside the directory, for `remove_leftovers`.
Contents list_contents(const fs::path& build, FileHashes& hashes);

// Before a build: removes what workloads have left there since the last one. False if a file of that build is gone.
bool remove_leftovers(const fs::path& build);

struct RemovedFile {
  std::string hash;
  fs::file_time_type time;
};
using RemovedFiles = std::map<fs::path, RemovedFile>;

// Before configuring afresh. Objects and generated sources stay, and so does what FetchContent downloaded.
RemovedFiles remove_all_but_objects(const fs::path& build);
// After it. Files that came back unchanged get their old times, so that nothing is compiled for their sake. Outputs
// that the project no longer has are removed, and every step but the compiles will run again.
void reconcile_after_configure(const fs::path& build, const RemovedFiles& removed);

}  // namespace pgo
