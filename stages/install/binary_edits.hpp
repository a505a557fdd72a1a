// Changes to the programs and libraries of a staged tree.
#pragma once

#include "stages/install/staging.hpp"

namespace pgo {

// `installed` are the files that the project's rules made of one binary: the program, and perhaps its debug file.
// Each is made anew from BOLT's output, in the same form.
void replace_with_rewritten(const Paths& installed, const fs::path& rewritten, const Workspace& workspace);

// Copies each binary's split DWARF to where debuggers look for it. One .dwp file would be tidier, but crashes gdb 13.
void add_dwo_files(const Tree& tree, StagedTree& staged, const Workspace& workspace);

// Moves each file's debug information into NAME.debug beside it. Returns how many had any.
size_t split_debug_info(StagedTree& staged, const Workspace& workspace);

// What was kept for BOLT can double a file's size. It stays where the plain build has it too.
void drop_relocations(StagedTree& staged, const StagedTree& reference, const Workspace& workspace);

void strip_binaries(StagedTree& staged, const Paths& files, const Workspace& workspace);

}  // namespace pgo
