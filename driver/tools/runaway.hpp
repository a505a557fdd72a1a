// Tells when a build's processes have grown far past the run's budget, and are about to take the machine down.
#pragma once

#include "driver/findings/finding.hpp"
#include "driver/util/process_table.hpp"

namespace pgo {

// runaway-build, with the chain of processes that shows who started whom.
std::optional<Finding> find_runaway(const std::vector<ProcessFacts>& processes, int jobs);

}  // namespace pgo
