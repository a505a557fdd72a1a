// The grammar of LLVM_PROFILE_FILE. The runtime answers a bad pattern with a warning and the wrong file name.
#pragma once

#include "driver/util/text.hpp"

namespace pgo {

// Why the pattern would lose data, if it would. `relocated` says whether the build is ready for continuous mode.
std::optional<std::string> profile_pattern_problem(std::string_view pattern, bool relocated);

}  // namespace pgo
