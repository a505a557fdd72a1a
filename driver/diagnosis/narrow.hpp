// From the change that breaks a stage to the files, the functions and the pass, and to a cure that is as narrow.
#pragma once

#include "driver/diagnosis/culprit.hpp"
#include "driver/diagnosis/suspect.hpp"

namespace pgo {

// Adds to the culprit what it finds, as it goes. The pass takes the most trials, and most cures can do without it.
void narrow(Session& run, const Suspect& suspect, bool wants_pass, Trials& trials, Culprit& culprit);

}  // namespace pgo
