// The text form of a sample profile (AutoFDO).
#pragma once

#include "driver/formats/profile_counts.hpp"

namespace pgo {

// One count for each line of each function, inlined or not; `hash` is the line's distance from the function's first.
// Throws corrupt-profile.
ProfileCounts read_sample_text(const fs::path& file);

// In place, and also where they were inlined. Returns the functions that were dropped.
Strings drop_from_sample_text(const fs::path& file, const FunctionNames& functions);

// create_llvm_prof 0.19 can write stray bytes, line breaks among them, into the name of an inlined function. This drops
// each such function with its lines, in place, and returns how many there were.
size_t drop_garbled_functions(const fs::path& file);

}  // namespace pgo
