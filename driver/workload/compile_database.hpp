// The commands of a compile database, from any build system and for any compiler, as steps that clang can replay.
#pragma once

#include "driver/workload/replay.hpp"

namespace pgo {

// The C and C++ compiles, sorted by source, with each source once and as the last argument. The first argument is the
// compiler that the database names. Throws missing-input.
std::vector<ReplayStep> read_compile_database(const fs::path& file);

// Takes out the options that only GCC knows, which it learns by asking `clang`.
void fit_for_clang(std::vector<ReplayStep>& steps, const fs::path& clang, Runner& runner);

}  // namespace pgo
