// The text form of a sample profile (AutoFDO).
#pragma once

#include "driver/formats/profile_counts.hpp"

namespace pgo {

// One count for each line of each function, inlined or not; `hash` is the line's distance from the function's first.
// Throws corrupt-profile.
ProfileCounts read_sample_text(const fs::path& file);

}  // namespace pgo
