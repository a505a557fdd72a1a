// Undoes the driver's changes to a stage, one at a time, until it passes.
#pragma once

#include "driver/diagnosis/culprit.hpp"
#include "driver/diagnosis/suspect.hpp"

namespace pgo {

// Nothing if the trials do not tell.
std::optional<Culprit> find_change(Session& run, const Suspect& suspect, Trials& trials);

// The patch that adds `names` to one list of the stage's "exclude".
Json excluding(const Session& run, const std::string& stage, const std::string& list, const Strings& names);

}  // namespace pgo
