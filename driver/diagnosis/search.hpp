// Searches that keep the number of checks low, since each check is a build.
#pragma once

#include <functional>
#include <optional>

#include "driver/util/text.hpp"

namespace pgo {

// The least number in (passing, failing] that fails. Neither end is asked about.
uint64_t first_failing(uint64_t passing, uint64_t failing, const std::function<bool(uint64_t)>& fails);

// Given that all `items` together fail: some that fail, and of which none can be left out. Each costs one binary
// search. Empty if it fails with none at all. Nothing if it takes too many.
std::optional<Strings> minimal_failing_subset(const Strings& items, const std::function<bool(const Strings&)>& fails);

// How often a check must pass in a row to be believed, if it failed so many of so many runs on the broken build.
size_t passes_needed(size_t failures, size_t runs);

// In the order of `items`.
Strings all_but(const Strings& items, const Strings& left_out);

}  // namespace pgo
