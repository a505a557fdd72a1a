// The profile runtime of a build for another architecture.
#pragma once

#include "driver/compiler/flags.hpp"
#include "driver/tools/cmake_project.hpp"
#include "driver/tools/toolchain.hpp"

namespace pgo {

// missing-tool, if the runtime is absent or is for another architecture than the commands compile for.
Findings check_profile_runtime(const std::vector<cmake::CompileCommand>& commands, const CodeOptions& code,
                               const Toolchain& toolchain);

}  // namespace pgo
