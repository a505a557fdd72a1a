// BOLT neither counts nor lays out a function whose jumps it cannot follow, and exits 0. That is often the one that
// matters most: an interpreter's loop, in position-independent code.
#pragma once

#include <set>

#include "driver/findings/finding.hpp"
#include "driver/formats/profile_counts.hpp"

namespace pgo {

// A warning if those functions are hot by any of the profiles. Instrumented BOLT's own knows nothing of them, so
// the compiler's should be among them.
Findings judge_opaque_functions(const std::set<std::string, std::less<>>& opaque, const std::string& target,
                                const std::vector<ProfileCounts>& profiles);

}  // namespace pgo
