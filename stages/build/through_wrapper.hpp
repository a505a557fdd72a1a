// A build with Meson, Autotools or Make, whose commands and targets are known only once it has run.
#pragma once

#include "stages/build/build.hpp"

namespace pgo {

Outputs build_through_wrapper(const BuildRequest& request, const Workspace& workspace);

}  // namespace pgo
