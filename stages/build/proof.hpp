// Proof that the injected flags took effect: in the compile commands, and in the linked files.
#pragma once

#include "driver/tools/cmake_project.hpp"
#include "stages/build/flags.hpp"

namespace pgo {

Findings prove_compile_commands(const std::vector<cmake::CompileCommand>& commands, const BuildSettings& settings,
                                const Toolchain& toolchain);
// Also notes the project's flags that the launcher will drop.
Findings prove_link_commands(const cmake::Project& project, const Build& build, const BuildSettings& settings);
Findings prove_binaries(const Build& build, const BuildSettings& settings, Runner& runner);

}  // namespace pgo
