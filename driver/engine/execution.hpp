// Doing one stage's work, in this process.
#pragma once

#include "driver/engine/executor.hpp"

namespace pgo {

// Runs the stage, and saves its record if it succeeds.
TaskResult execute_stage(Session& session, const Stage& stage, const Freshness& freshness, Progress& progress);

}  // namespace pgo
