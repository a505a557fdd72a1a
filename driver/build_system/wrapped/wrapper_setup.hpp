// Putting the compiler wrapper in the way of a build.
#pragma once

#include "driver/build_system/build_spec.hpp"
#include "driver/compiler/wrapper_settings.hpp"

namespace pgo {

// Installs the wrapper under every usual compiler name, since many Makefiles hard-code one. Where a makefile of the
// copy names a compiler by its path, it gets a name of the wrapper instead. Returns the variables for the build.
Environment install_wrapper(const BuildSpec& spec, const Workspace& workspace);

WrapperSettings wrapper_settings(const BuildSpec& spec, const Workspace& workspace);

}  // namespace pgo
