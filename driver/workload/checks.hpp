// What can be checked about a workload before anything is built.
#pragma once

#include "driver/workload/workload.hpp"

namespace pgo {

// Programs, directories and files that are named and not there.
Findings check_workload(const Workload& workload, const Recipe& recipe);

// Judges a LLVM_PROFILE_FILE that the recipe sets in `env`, or in a workload's own text.
Findings check_profile_variable(const TemplateMap& env, bool continuous);
Findings check_profile_variable(const Workload& workload, bool continuous);

}  // namespace pgo
