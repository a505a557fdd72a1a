#pragma once

#include "driver/compiler/flags.hpp"

namespace pgo {

// Those for LTO, for profiles and for BOLT. The rest are the same as clang's.
InjectedFlags gcc_flags(const CodeOptions& code);

}  // namespace pgo
