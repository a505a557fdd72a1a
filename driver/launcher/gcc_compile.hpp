#pragma once

#include "driver/compiler/file_exclusions.hpp"

namespace pgo {

// Runs a compile of GCC's, with its part of the profile if `split_profile` names one. Returns its exit status.
int compile_with_gcc(Strings command, const fs::path& object, const fs::path& build, const fs::path& split_profile,
                     const Treatment& treatment);

}  // namespace pgo
