#pragma once

#include "driver/util/files.hpp"

namespace pgo {

// The lines of a log that say what went wrong: from the first error on, or else the last few.
std::string log_excerpt(const fs::path& log);
// Whether the log is huge, and ends in the same few lines over and over, if numbers are left aside.
bool is_runaway_log(const fs::path& log);

// The lines that hold one of the marks, without repeats.
Strings log_lines_with(const fs::path& log, const Strings& marks, size_t limit = 20);
// The lines in which Make, Ninja, a compiler or a shell misses a file.
Strings missing_files_in(const fs::path& log);

}  // namespace pgo
