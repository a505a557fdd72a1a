// Doing one stage's work, in this process.
#pragma once

#include "driver/engine/session.hpp"

namespace pgo {

// Runs the stage and commits its record. Throws Failure.
Record execute_stage(Session& session, const Stage& stage, const Context& context, const Freshness& freshness);

}  // namespace pgo
