// Under LTO, a static library holds LLVM bitcode, which only a linker of that very release can read.
#pragma once

#include "stages/install/staging.hpp"

namespace pgo {

bool is_static_library(const fs::path& file);

// Turns the bitcode in the tree's archives and object files into machine code. The bitcode carries the profile's
// counts, so the code is optimized by them. `build` is the directory where it was compiled.
void compile_bitcode(StagedTree& staged, const fs::path& build, const Workspace& workspace);

}  // namespace pgo
