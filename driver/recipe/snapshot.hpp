// A recipe as it was run: flattened, with its params, and with the directory that each relative path belongs to.
#pragma once

#include "driver/recipe/recipe.hpp"

namespace pgo {

struct Restored {
  Document document;
  Settings settings;
  fs::path cwd;
};

// With a `root`, the snapshot's directories are taken to be below it, and so is each path in its text that starts with
// one of `moved`.
Restored restore_snapshot(const Json& snapshot, const fs::path& root = {}, const Strings& moved = {});

}  // namespace pgo
