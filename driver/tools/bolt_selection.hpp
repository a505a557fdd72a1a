// Which functions BOLT may touch.
#pragma once

#include "driver/findings/finding.hpp"

namespace pgo::bolt {

// The binary's functions, as `bare_symbol` spells them.
Strings functions_of(const fs::path& binary);

struct Selection {
  Strings flags;
  Findings findings;
};

// Keeps BOLT away from the `excluded` functions, and from those that it cannot move. A long list goes into `list_file`.
Selection select_functions(const fs::path& binary, const Strings& excluded, const fs::path& list_file);

// A warning about the names that mean no function of these binaries.
Findings check_excluded(const Strings& excluded, const Paths& binaries);

}  // namespace pgo::bolt
