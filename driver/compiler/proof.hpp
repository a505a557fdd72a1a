// Proof that the injected flags took effect: in the compile commands, and in the linked files.
#pragma once

#include "driver/compiler/flags.hpp"
#include "driver/model/tree.hpp"
#include "driver/tools/cmake_project.hpp"
#include "driver/tools/workspace.hpp"

namespace pgo {

Findings prove_compile_commands(const std::vector<cmake::CompileCommand>& commands, const CodeOptions& code,
                                const Toolchain& toolchain);
// unoptimized-build, if most files are compiled without optimization.
Findings check_optimization_level(const std::vector<cmake::CompileCommand>& commands);

// Also notes the project's flags that the launcher will drop.
Findings prove_link_commands(const cmake::Codemodel& project, const Tree& build, const CodeOptions& code);
Findings prove_binaries(const Tree& build, const CodeOptions& code, Runner& runner);

// For binaries that got none of the driver's flags: whether they happen to have what later stages require.
Findings prove_foreign_binaries(const Tree& tree, const Requirements& required);

}  // namespace pgo
