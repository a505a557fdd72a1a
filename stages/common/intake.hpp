// Opening profiles that were made elsewhere, for the `import` stage and for `check`.
#pragma once

#include "driver/tools/runner.hpp"
#include "driver/tools/toolchain.hpp"
#include "stages/common/profile.hpp"

namespace pgo {

struct Intake {
  Paths files;
  // What a profile is for: "pgo", "autofdo" or "bolt". Empty takes whatever the files are.
  std::string purpose;
  // Those that were profiled, if known.
  Paths binaries;
  fs::path directory;
  // Asked only if a tool is needed.
  std::function<const Toolchain&()> toolchain;
  // False if only the counts are wanted.
  bool needs_file = true;
  std::string converter = {};
};

std::string_view purpose_of(ProfileKind kind);
// The kind that a stage's "for" key stands for; `ir` for any of clang's counters.
ProfileKind read_purpose(const Fields& fields);

// Merges the files into one profile under `directory`. Adds what is doubtful to `findings`, and throws what is fatal.
Profile take_in(const Intake& intake, Runner& runner, Findings& findings);

}  // namespace pgo
