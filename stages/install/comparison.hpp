// How a staged tree differs from the install of a plain build, apart from its code.
#pragma once

#include "stages/install/deliver.hpp"
#include "stages/install/staging.hpp"

namespace pgo {

// Stages one of the request's references, strips the tree as that is stripped, and compares the two. Returns
// install-differs: what the tree has lost gets the request's severity of a loss, and what it has gained is a warning.
Findings match_reference(const DeliveryRequest& request, StagedTree& staged, const std::string& reference_stage,
                         const Workspace& workspace);

}  // namespace pgo
