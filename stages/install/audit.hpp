// Checks on a staged tree. It must be able to stand in for the project's own install.
#pragma once

#include "stages/install/deliver.hpp"
#include "stages/install/staging.hpp"

namespace pgo {

// Before any of it is delivered: its programs load, its archives link, and it keeps to the limits.
Findings audit(const DeliveryRequest& request, const StagedTree& staged, const Workspace& workspace, Json& statistics);

// Whether programs find their libraries can be checked only in the final location. The smoke test runs there too.
Findings try_in_place(const DeliveryRequest& request, const StagedTree& staged, const Tree& installed,
                      const Workspace& workspace);

}  // namespace pgo
