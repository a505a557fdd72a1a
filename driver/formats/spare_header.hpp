// The program header that caches/spare-header.c adds to a linked file.
//
// With -use-gnu-stack, BOLT takes the header that keeps the stack from being executable, and the spare one then stands
// in for that.
#pragma once

#include "driver/util/files.hpp"

namespace pgo {

bool has_spare_header(const fs::path& file);

// `rewritten` is what BOLT made of `original`. Returns a command that would do the same, if there was anything to do.
Strings restore_stack_header(const fs::path& original, const fs::path& rewritten);

}  // namespace pgo
