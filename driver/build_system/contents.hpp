// The files of a build directory that later stages can read, and keeping them equal to those of a clean build.
#pragma once

#include "driver/build_system/source_copy.hpp"
#include "driver/model/observations.hpp"
#include "driver/model/tree.hpp"

namespace pgo {

// A file or directory that only the build system reads, such as CMakeFiles.
bool is_build_machinery(const fs::path& path);
// Regular files and links, without following the links. `skip` prunes files and directories.
Paths entries_below(const fs::path& directory, const std::function<bool(const fs::path&)>& skip);

// Where to look for something that the build has made. The source's files may be far more.
Paths products_of(const Tree& tree);

struct Contents {
  Paths files;
  Paths install_scripts;  // they are among the files, but not in the digest
  // Changes with any of the files, and with the targets of the links among them.
  std::string digest;
  // The same without the contents of the files.
  std::string outline;
  // The files outside that such links lead to.
  Observations linked;
};

// After a build. The list is also kept beside the directory, for `remove_leftovers`.
// Of the files that `copy` has brought there, only programs count. A stage that reads the others watches them itself.
Contents list_contents(const fs::path& build, const SourceCopy* copy, FileHashes& hashes);

// Before a build: removes what workloads have left there since the last one. False if a file of that build is gone.
bool remove_leftovers(const fs::path& build, const SourceCopy* copy);

}  // namespace pgo
