// Where a workload crashes.
#pragma once

#include "driver/findings/finding.hpp"
#include "driver/util/progress.hpp"

namespace pgo {

// Repeats the finding's command, in a way that changes none of the user's files. Empty if it does not crash again
// within some seconds, or if the program is static.
std::string backtrace_of(const Finding& crash, const fs::path& scratch, Progress& progress);

}  // namespace pgo
