// `make install` into a staging area, for hand-written rules too: they may ignore DESTDIR, or make no directories.
#pragma once

#include "driver/build_system/build_system.hpp"

namespace pgo {

// Throws tool-failed.
void install_with_make(Command command, const StagingArea& area, Runner& runner);

}  // namespace pgo
