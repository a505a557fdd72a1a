// The text form of clang's counter profiles, as `llvm-profdata merge --text` writes it.
// Unlike the binary forms, it is the same in every release.
#pragma once

#include "driver/formats/profile_counts.hpp"

namespace pgo {

struct CounterProfile {
  ProfileCounts functions;          // each count is the sum of the function's counters
  ProfileCounts context_sensitive;  // the second set that a CS profile holds
  bool names_hold_paths = false;    // static functions are named after a directory
};

// Throws corrupt-profile.
CounterProfile read_counter_text(const fs::path& file);
// Copies the profile, with "/some/checkout/a.c;f" turned into "a.c;f".
void strip_directories_from_names(const fs::path& from, const fs::path& to);

}  // namespace pgo
