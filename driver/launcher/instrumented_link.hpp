// Linking clang's counters with lld.
//
// The driver has lld keep the sections that __start_ symbols name, as GNU ld does. The counters are such sections too,
// and they keep every function alive, also a dead one that calls what this configuration lacks.
#pragma once

#include "driver/util/text.hpp"

namespace pgo {

// If the link fails, it is tried again with only the project's own sections kept. Returns its exit status.
int link_instrumented(const Strings& command);

}  // namespace pgo
