// What a workload depends on, and what can be checked about it before anything is built.
#pragma once

#include "driver/workload/jobs.hpp"

namespace pgo {

// Labelled parts for a fingerprint: the workload's commands, and the files and params that they may read.
// `skip` prunes directories from globs.
std::map<std::string, std::string> workload_inputs(const Workload& workload, const Site& site, const Recipe& recipe,
                                                   FileHashes& hashes,
                                                   const std::function<bool(const fs::path&)>& skip);

std::string workload_settings(const Workload& workload, const Resolver& resolver);
std::set<fs::path> workload_files(const Workload& workload, const Resolver& resolver,
                                  const std::function<bool(const fs::path&)>& skip);

// Programs, directories and files that are named and not there.
Findings check_workload(const Workload& workload, const Recipe& recipe);

// Judges a LLVM_PROFILE_FILE that the recipe sets in `env`, or in a workload's own text.
Findings check_profile_variable(const TemplateMap& env, bool continuous);
Findings check_profile_variable(const Workload& workload, bool continuous);

}  // namespace pgo
