// Recordings that were made elsewhere: perf.data, perf's text, PERFTEXT and pre-aggregated files.
#pragma once

#include "stages/common/intake.hpp"

namespace pgo {

// Matches the samples to the intake's binaries by build id, and converts them if a file is needed.
Profile take_recordings(const Paths& files, const Intake& intake, Runner& runner, Findings& findings);

}  // namespace pgo
