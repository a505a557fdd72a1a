// What CMake says about a configured project, through its File API and its cache.
#pragma once

#include "driver/project/project_model.hpp"

namespace pgo::cmake {

// Before configuring.
void request_description(const fs::path& build);
// Without the compiles. It is partial if the project has ExternalProjects. Throws build-failed if there is no answer.
ProjectModel read_codemodel(const fs::path& build);
// Empty if it has none.
std::string read_build_type(const fs::path& build);
// The project's files that CMake says it read, and its own modules.
Paths read_list_files(const fs::path& build);

// The entries of CMakeCache.txt.
struct CacheEntry {
  std::string value;
  std::string help;
};
std::map<std::string, CacheEntry> read_cache(const fs::path& build);

}  // namespace pgo::cmake
