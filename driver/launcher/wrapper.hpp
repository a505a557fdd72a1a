#pragma once

#include "driver/util/files.hpp"
#include "driver/util/text.hpp"

namespace pgo {

// Stands in for `compiler`, adds the stage's flags to the call, and logs it. Returns its exit status.
int wrap_compiler(const fs::path& settings, const Strings& compiler, const Strings& arguments);

}  // namespace pgo
