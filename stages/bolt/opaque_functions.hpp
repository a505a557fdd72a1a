// BOLT neither counts nor lays out a function whose jumps it cannot follow, and exits 0. That is often the one that
// matters most: an interpreter's loop, in position-independent code.
#pragma once

#include <set>

#include "driver/findings/finding.hpp"
#include "driver/formats/profile_counts.hpp"

namespace pgo {

// Warns if those functions are hot in any of the profiles. BOLT's own instrumentation cannot count them, so pass the
// compiler's profile too.
Findings judge_opaque_functions(const std::set<std::string, std::less<>>& opaque, const std::string& target,
                                const std::vector<ProfileCounts>& profiles);

// Makes notes of the warnings of what BOLT left alone, where that casts no doubt on the result.
void excuse_skipped_functions(Findings& findings);

}  // namespace pgo
