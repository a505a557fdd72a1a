// Whether a new profile differs in substance from an earlier one. No two trainings of some programs count alike.
#pragma once

#include "driver/util/files.hpp"

namespace pgo {

// For any two files of an export that have the same name.
bool are_alike(const fs::path& earlier, const fs::path& later);

}  // namespace pgo
