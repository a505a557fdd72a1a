// Edits of linked files, by llvm-objcopy and patchelf. GNU objcopy breaks what BOLT wrote, and exits 0.
#pragma once

#include "driver/tools/workspace.hpp"

namespace pgo {

// The output may be the input, and gets its permissions. Throws tool-failed or missing-tool.
void objcopy(const Strings& options, const fs::path& input, const fs::path& output, const Workspace& workspace);

// In place. Without a run path, the file loses the one that it has.
void set_run_path(const fs::path& binary, const std::optional<std::string>& run_path, Runner& runner);

// For a program that only some projects need, and that is therefore not checked before the run. Throws missing-tool.
fs::path require_tool(const std::string& name, const Workspace& workspace);

// Edits the file in place, also if it is read-only.
void patch_elf(const Strings& options, const fs::path& binary, Runner& runner);

}  // namespace pgo
