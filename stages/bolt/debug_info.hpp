// Getting a binary's debug information through BOLT, which drops it unless it is told otherwise.
#pragma once

#include "driver/model/tree.hpp"
#include "driver/tools/workspace.hpp"

namespace pgo {

struct DebugInput {
  // The binary itself, or a copy that holds all its debug information, uncompressed.
  fs::path file;
  Strings flags = {};
  // The compression to apply again after BOLT; empty for none.
  std::string compression = {};
};

// BOLT loops for ever on compressed sections, and knows nothing of a separate debug file.
DebugInput prepare_debug_info(const Tree& tree, const Binary& binary, const Workspace& workspace);

// Also removes the copy, if there was one.
void finish_debug_info(const DebugInput& input, const fs::path& output, const Workspace& workspace);

}  // namespace pgo
