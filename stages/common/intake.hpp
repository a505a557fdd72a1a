// Opening profiles that were made elsewhere, for the `import` stage and for `check`.
#pragma once

#include "driver/tools/runner.hpp"
#include "driver/tools/toolchain.hpp"
#include "stages/common/profile.hpp"

namespace pgo {

struct Intake {
  Paths files;
  // What a profile is for: "pgo" or "bolt". Empty takes whatever the files are.
  std::string purpose;
  // Those that were profiled, if known.
  Paths binaries;
  fs::path directory;
  // Asked only if a tool is needed.
  std::function<const Toolchain&()> toolchain;
  // False if only the counts are wanted.
  bool needs_file = true;
};

std::string_view purpose_of(ProfileKind kind);

// Merges the files into one profile under `directory`. Adds what is doubtful to `findings`, and throws what is fatal.
Profile take_in(const Intake& intake, Runner& runner, Findings& findings);

}  // namespace pgo
