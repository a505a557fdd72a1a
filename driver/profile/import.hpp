// Opening profiles that were made elsewhere, for the `import` stage and for `check`.
#pragma once

#include "driver/profile/profile_data.hpp"
#include "driver/recipe/fields.hpp"
#include "driver/tools/runner.hpp"
#include "driver/tools/toolchain.hpp"

namespace pgo {

struct ImportRequest {
  Paths files;
  // What a profile is for: "pgo", "autofdo" or "bolt". Empty takes whatever the files are.
  std::string purpose;
  // The binaries that were profiled, if known.
  Paths binaries;
  fs::path directory;
  // Called only if a tool is needed.
  std::function<const Toolchain&()> toolchain;
  // False if only the counts are wanted.
  bool needs_file = true;
  std::string converter = {};
};

std::string_view purpose_of(ProfileKind kind);
// The kind that a stage's "for" key stands for; `ir` for any of clang's counters.
ProfileKind read_purpose(const Fields& fields);

// Merges the files into one profile under `directory`. Adds what is doubtful to `findings`, and throws what is fatal.
ProfileData import_profiles(const ImportRequest& request, Runner& runner, Findings& findings);

}  // namespace pgo
