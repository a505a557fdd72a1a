// What the driver does with a raw profile (.profraw) itself, since a run of llvm-profdata costs more
// than a short training case.
#pragma once

#include <map>

#include "driver/util/files.hpp"

namespace pgo {

// The sum of the file's counters. Nothing if it is cut short, or is not in a 64-bit layout of LLVM 18 to 23:
// then ask llvm-profdata. `reached` is told the index of each that is not zero.
std::optional<uint64_t> sum_raw_counters(const fs::path& file, const std::function<void(uint64_t)>& reached = {});

// One counter would take a day to get here. A stray pointer is usually larger.
inline constexpr uint64_t absurd_raw_count = uint64_t{1} << 46U;

// Sets the counters that no run can reach to zero, in place. Returns how many there were.
size_t clear_absurd_counters(const fs::path& file);

// How often each indirect call went to each address, by the index of its function in the file and its number there.
using RawCalls = std::map<std::pair<uint64_t, uint64_t>, std::map<uint64_t, uint64_t>>;

// Puts these in place of the value profiles of a file of version 10, the only one for which programs keep such a table.
void set_raw_calls(const fs::path& file, const RawCalls& calls);

}  // namespace pgo
