// Checks on a staged tree, before any of it is delivered. It must be able to stand in for the project's own install.
#pragma once

#include "stages/install/staging.hpp"

namespace pgo {

// broken-binary, for a static library that the system's linker cannot read. One with bitcode gets `of_a_loss`.
Findings check_archives_link(const StagedTree& staged, Severity of_a_loss, const Workspace& workspace);

// install-differs, for files that name a directory of the stages.
Findings find_work_paths(const StagedTree& staged, const Paths& directories);

struct Footprint {
  uint64_t bytes = 0;
  // The newest version of the C library that a file needs, and that file. Empty if none needs any.
  std::string glibc = {};
  fs::path glibc_needed_by = {};
};
Footprint footprint_of(const StagedTree& staged);

struct InstallLimits {
  std::optional<uint64_t> bytes = {};
  std::string glibc = {};
};
// over-limit
Findings check_limits(const Footprint& footprint, const InstallLimits& limits);

}  // namespace pgo
