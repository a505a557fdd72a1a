// A build's part in sharing the compiler's front end.
#pragma once

#include "driver/project/project_model.hpp"
#include "driver/util/command.hpp"
#include "driver/util/json.hpp"

namespace pgo {

// `shared` is the directory that the builds of a run have in common.
fs::path front_end_directory(const fs::path& shared);

// Makes room in the cache, which is under `lasting_cache` if that is given. `env` is for the build.
void prepare_sharing(const fs::path& shared, const fs::path& lasting_cache, uint64_t limit, Environment& env);
Json sharing_statistics(const CompileCommands& commands);

}  // namespace pgo
