#pragma once

#include "driver/tools/runner.hpp"

namespace pgo::ninja {

// Builds the targets, or the default ones, and reports progress. Throws build-failed.
void build(Runner& runner, const fs::path& directory, const Strings& targets, const Environment& env);
// Reruns CMake if the project's own files call for it. Throws build-failed.
void regenerate(Runner& runner, const fs::path& directory, const Environment& env);
// All that a build might do, as Ninja would show it; nothing if Ninja does not say. Changes no file.
std::optional<Strings> next_steps(const fs::path& directory, const Strings& targets);
// The shell lines that build the targets, relative to the directory.
Strings commands(Runner& runner, const fs::path& directory, const Strings& targets);
// Everything that must exist before the outputs can be made, generated headers included.
Strings direct_inputs(Runner& runner, const fs::path& directory, const Strings& outputs);

}  // namespace pgo::ninja
