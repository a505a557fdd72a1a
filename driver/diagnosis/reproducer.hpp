// What a report to LLVM needs: the inputs of the faulty step, and a script that repeats it with LLVM's tools alone.
#pragma once

#include "driver/diagnosis/culprit.hpp"
#include "driver/diagnosis/suspect.hpp"

namespace pgo {

// Runs the smallest failing trial once more, fills the work directory's reproducer from it, and tries that.
// Returns the script; nothing if there is no step to repeat.
std::optional<fs::path> write_reproducer(Session& run, const Suspect& suspect, const Culprit& culprit, Trials& trials,
                                         Progress& progress);

}  // namespace pgo
