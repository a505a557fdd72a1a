// BOLT, strip and install all edit binaries, and all exit 0 after breaking one.
#pragma once

#include "driver/engine/context.hpp"

namespace pgo {

// Throws broken-binary unless `edited` is as sound a file as `original` was.
void check_edited_binary(const fs::path& original, const fs::path& edited);

// Runs the first command of `workload` on the build. Throws broken-binary.
void smoke_test(const Context& context, const Workload& workload, const Build& build, const Environment& env = {});

// What a stage that runs the workload needs of the toolchain.
Strings workload_tools(const Workload* workload);

}  // namespace pgo
