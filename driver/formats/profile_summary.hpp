// A profile's summary tells the compiler which counts are hot, and it goes into every object. The driver rounds it, so
// that a small change in one function's counts leaves the other files as they were.
#pragma once

#include <optional>

#include "driver/util/files.hpp"

namespace pgo {

// Rounds down, by an eighth at most. Whatever was hot therefore stays so.
uint64_t rounded_count(uint64_t count);

struct RoundedSummary {
  size_t offset;
  std::string bytes;
  // LLVM's options by which the same counts are hot and cold, in a profile whose summary is not rounded.
  Strings options;
};

// In place, in an indexed profile of clang's. Nothing if it found no summary.
std::optional<RoundedSummary> round_summary(const fs::path& profile);

}  // namespace pgo
