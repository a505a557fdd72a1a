#pragma once

#include "driver/tools/runner.hpp"

namespace pgo::git {

struct Checkout {
  std::string url;
  std::string revision;
  fs::path patch = {};  // applied on top, if given
};

// Brings `directory`, which is the driver's own, to the revision. A branch or tag is fetched every time.
// Throws missing-input.
void check_out(Runner& runner, const Checkout& checkout, const fs::path& directory);

// {"directory", "revision", "modified"}; the last two are null outside a repository.
Json describe(const fs::path& directory);

// What git prints for a question that changes nothing; nothing if it fails.
std::optional<std::string> ask(const fs::path& directory, const Strings& arguments);

}  // namespace pgo::git
