// A profile's summary tells the compiler which counts are hot, and it goes into every object. The driver rounds it, so
// that a small change in one function's counts leaves the other files as they were.
#pragma once

#include "driver/util/files.hpp"

namespace pgo {

// Rounds down, by an eighth at most. Whatever was hot therefore stays so.
uint64_t rounded_count(uint64_t count);

// In place, in an indexed profile of clang's. Returns the new summary's bytes, or nothing if it found none.
std::string round_summary(const fs::path& profile);

}  // namespace pgo
