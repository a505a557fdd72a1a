// The commands of a compile database, from any build system and for any compiler, as steps to replay.
#pragma once

#include "driver/workload/replay.hpp"

namespace pgo {

// The C and C++ compiles, sorted by source, with each source once and as the last argument. The first argument is the
// compiler that the database names. Throws missing-input.
std::vector<ReplayStep> read_compile_database(const fs::path& file);

// Takes out the options that are for another compiler, which it learns by asking this one.
void fit_to_compiler(std::vector<ReplayStep>& steps, const Strings& compiler, Runner& runner);

}  // namespace pgo
