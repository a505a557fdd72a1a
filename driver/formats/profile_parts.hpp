// A hash of each part of a profile, by which a rerun tells the files whose counts have changed.
#pragma once

#include <map>
#include <string>

namespace pgo {

// For clang a part is a function, and for GCC an object.
using ProfileParts = std::map<std::string, std::string>;

// The name of the part that every compile reads.
inline constexpr const char* whole_profile = "";

}  // namespace pgo
