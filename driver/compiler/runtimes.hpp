// The profile runtime of an instrumented build.
#pragma once

#include "driver/compiler/flags.hpp"
#include "driver/project/project_model.hpp"
#include "driver/tools/toolchain.hpp"
#include "driver/tools/workspace.hpp"

namespace pgo {

// Compiles those files of caches/ that the build links, for the same target as the commands.
void build_runtimes(const CompileCommands& commands, const CodeOptions& code, const Workspace& workspace);

// missing-tool, if the runtime is absent or is for another architecture than the commands compile for.
Findings check_profile_runtime(const CompileCommands& commands, const CodeOptions& code, const Toolchain& toolchain);

}  // namespace pgo
