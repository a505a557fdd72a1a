#pragma once

#include <set>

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

// Where a source directory stands in its repository.
struct Revision {
  fs::path directory;
  std::string commit = {};  // empty outside a repository
  bool modified = false;

  // {"directory", "revision", "modified"}; the last two are null without a commit.
  Json to_json() const;
  static Revision from_json(const Json& json);
};

// `used` are the files that a build read. One that git neither tracks nor ignores counts as a modification.
Revision describe(const fs::path& directory, const std::set<fs::path>& used = {});
// Changes with everything that a project asks git for when it works out its version.
std::string state_of(const fs::path& directory);

// Both give paths from `directory`, and none outside a repository.
Strings tracked_files(const fs::path& directory);
Strings ignored_files(const fs::path& directory);

// What git prints for a question that changes nothing; nothing if it fails.
std::optional<std::string> ask(const fs::path& directory, const Strings& arguments);

}  // namespace pgo::git
