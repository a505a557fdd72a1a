// Whether installed programs start, and with which libraries. The dynamic loader is asked; no code of theirs runs.
#pragma once

#include "stages/install/staging.hpp"

namespace pgo {

// LD_LIBRARY_PATH for the staged tree's libraries, as if its root were `root`.
Environment library_path_for(const StagedTree& staged, const fs::path& root);

// broken-binary, for a program that lacks a library or a symbol even when it is shown the tree's own libraries.
Findings check_programs_load(const StagedTree& staged, Runner& runner);

// broken-binary as a warning, for a program in `prefix` that does not find the tree's libraries by itself.
Findings check_programs_find_libraries(const StagedTree& staged, const fs::path& prefix, Runner& runner);

// broken-binary, for a file of BOLT's that no longer loads once GNU strip has been over a copy. Packagers strip
// what they ship.
Findings check_stripped_copies(const StagedTree& staged, Severity severity, const Workspace& workspace);

}  // namespace pgo
