// Starting CMake from nothing without losing what is compiled.
#pragma once

#include <map>

#include "driver/util/files.hpp"

namespace pgo {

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
