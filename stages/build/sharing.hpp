// The build stage's part in sharing the compiler's front end.
#pragma once

#include "driver/engine/context.hpp"
#include "driver/tools/cmake_project.hpp"

namespace pgo {

fs::path front_end_directory(const WorkDir& work);
// The name under which every build's directory appears in debug information and __FILE__: a link to the latest.
fs::path common_build_name(const WorkDir& work);

// `env` is for Ninja.
void prepare_sharing(const Context& context, uint64_t limit, Environment& env);
Json sharing_metrics(const std::vector<cmake::CompileCommand>& commands);
void link_common_build_name(const WorkDir& work, const fs::path& build);

}  // namespace pgo
