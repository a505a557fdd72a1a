// What a checkout of LLVM demands of the machine, which its own build would reveal late or never.
#pragma once

#include "driver/findings/finding.hpp"

namespace pgo {

// `source` is the checkout's llvm directory. `defined` names the CMake variables that the recipe sets itself.
Findings check_llvm_checkout(const fs::path& source, const Strings& defined);

}  // namespace pgo
