// Changes to the programs and libraries of a staged tree.
#pragma once

#include "stages/install/deliver.hpp"
#include "stages/install/staging.hpp"

namespace pgo {

// `installed` are the files that the project's rules made of one binary: the program, and perhaps its debug file.
// Each is made anew from BOLT's output, in the same form.
void replace_with_rewritten(const Paths& installed, const fs::path& rewritten, const Workspace& workspace);

// Takes the symbols and the relocations out of each file whose counterpart in the reference has none.
void strip_like_reference(StagedTree& staged, const StagedTree& reference, const Workspace& workspace);

// Whether such a library is needed depends on what the compiler inlined, and on its linker.
inline bool is_of_the_compilers_runtime(const std::string& library) {
  return library.starts_with("ld-linux") || has({"libc.so.6", "libm.so.6", "libgcc_s.so.1", "libdl.so.2",
                                                 "libpthread.so.0", "librt.so.1", "libatomic.so.1"},
                                                library);
}

// Takes each library from the list of a file that uses nothing of it, unless its counterpart in the reference needs it
// too. The GCC of some distributions leaves those out, and clang does not.
void drop_unused_libraries(StagedTree& staged, const StagedTree& reference, const Workspace& workspace);

// Applies the edits that the recipe asks for. They come after the comparison, which would report them as differences.
Findings finish_binaries(const DeliveryRequest& request, StagedTree& staged, const Workspace& workspace);

}  // namespace pgo
