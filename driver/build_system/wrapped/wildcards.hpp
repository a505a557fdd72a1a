// Make lists its directories whether or not it has a wildcard, so only its text tells which new files it would take.
#pragma once

#include <set>

#include "driver/util/text.hpp"

namespace pgo {

// The patterns for file names in makefiles and scripts, as fnmatch takes them.
std::set<std::string> wildcards_in(std::string_view text);

}  // namespace pgo
