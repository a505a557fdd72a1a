// The one thing that the driver reads from a raw profile (.profraw) itself, since a run of llvm-profdata costs more
// than a short training case.
#pragma once

#include "driver/util/files.hpp"

namespace pgo {

// The sum of the file's counters. Nothing if it is cut short, or is not in the 64-bit layout of LLVM 19 to 22:
// then ask llvm-profdata.
std::optional<uint64_t> sum_raw_counters(const fs::path& file);

// One counter would take a day to get here. A stray pointer is usually larger.
inline constexpr uint64_t absurd_raw_count = uint64_t{1} << 46U;

// Sets the counters that no run can reach to zero, in place. Returns how many there were.
size_t clear_absurd_counters(const fs::path& file);

}  // namespace pgo
