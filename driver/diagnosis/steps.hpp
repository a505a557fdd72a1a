// The steps from a failure to its cause, its cure and its report.
#pragma once

#include "driver/diagnosis/culprit.hpp"
#include "driver/diagnosis/suspect.hpp"

namespace pgo {

// Repeats the finding's command, in a way that changes none of the user's files. Empty if it does not crash again
// within some seconds, or if the program is static.
std::string backtrace_of(const Finding& crash, const fs::path& scratch, Progress& progress);

// Undoes the driver's changes to the suspect, one at a time, until it passes. Nothing if the trials do not tell.
std::optional<Culprit> find_change(const Suspect& suspect);

// Adds the files, the functions and the pass to the culprit as it finds them, with a cure that is as narrow.
// The pass takes the most trials, and most cures can do without it.
void narrow(const Suspect& suspect, bool wants_pass, Culprit& culprit);

// Runs the smallest failing trial once more, fills the work directory's reproducer from it, and tries that.
// Returns the script; nothing if there is no step to repeat.
std::optional<fs::path> write_reproducer(const Suspect& suspect, const Culprit& culprit, Progress& progress);

}  // namespace pgo
