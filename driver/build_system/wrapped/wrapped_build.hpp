// One build through the compiler wrapper.
//
// Make sees neither changed flags nor, often, changed headers, and takes half a file for a whole one. So no build
// system is trusted to bring an earlier build up to date. After any change that it could notice, the build starts from
// a fresh copy of the source. That is cheap: the wrapper hands back each object whose command and inputs are the
// same, and what configuring made is put back unless that read a changed file.
#pragma once

#include "driver/build_system/wrapped/wrapped_system.hpp"

namespace pgo {

std::unique_ptr<Build> open_wrapped_build(const WrappedSystem& system, const BuildSpec& spec,
                                          const Workspace& workspace);

// The next build in this stage's directory then runs the build system again, with the kept objects.
void forget_wrapped_build(const fs::path& directory);

}  // namespace pgo
