#pragma once

#include "driver/compiler/file_exclusions.hpp"
#include "driver/launcher/options.hpp"
#include "driver/util/job_slots.hpp"

namespace pgo {

// Runs a compile of clang's: shares its front end, and lists its functions. Returns its exit status.
int compile_with_clang(const LauncherOptions& options, const Strings& command, const Treatment& treatment,
                       JobSlot& slot);

// ccache gets a compile first, and on a miss calls the launcher again. This is that second call, if it is one.
std::optional<int> compile_for_ccache(const Strings& command);

}  // namespace pgo
