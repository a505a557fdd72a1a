// Recordings that were made elsewhere: perf.data, perf's text, PERFTEXT and pre-aggregated files.
#pragma once

#include "driver/profile/import.hpp"

namespace pgo {

// Matches the samples to the request's binaries by build id, and converts them if a file is needed.
ProfileData import_recordings(const Paths& files, const ImportRequest& request, Runner& runner, Findings& findings);

}  // namespace pgo
