// Proof that the injected flags took effect: in the compile commands, and in the linked files.
#pragma once

#include "driver/compiler/file_exclusions.hpp"
#include "driver/compiler/flags.hpp"
#include "driver/model/tree.hpp"
#include "driver/project/project_model.hpp"
#include "driver/tools/workspace.hpp"

namespace pgo {

[[noreturn]] void refuse_build_without_compiles();
Findings prove_compile_commands(const CompileCommands& commands, const CodeOptions& code, const Toolchain& toolchain);
// unoptimized-build, if most files are compiled without optimization.
Findings check_optimization_level(const CompileCommands& commands);

// Also notes the project's flags that the launcher will drop.
Findings prove_link_commands(const ProjectModel& project, const Tree& build, const CodeOptions& code);
// For the sources that were read and linked in, and that none of the commands compiled.
Findings prove_no_other_compiler(const Tree& build, const CompileCommands& commands, const Paths& sources_read,
                                 const FileExclusions& exclusions, const fs::path& source);
Findings prove_binaries(const Tree& build, const CodeOptions& code, Runner& runner);

// For binaries that got none of the driver's flags: whether they happen to have what later stages require.
Findings prove_foreign_binaries(const Tree& tree, const Requirements& required);

}  // namespace pgo
