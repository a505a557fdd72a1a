// How a build gets pgo-launcher in front of its compiles and links.
#pragma once

#include "driver/build_system/build_spec.hpp"

namespace pgo {

// Puts a copy of pgo-launcher among the shared files. The commands name the copy, so nothing is rebuilt when the driver
// moves or is upgraded.
void install_launcher(const Workspace& workspace);
fs::path launcher_of(const Workspace& workspace);
Strings compile_launcher(const CodeOptions& code, const Workspace& workspace);
Strings link_launcher(const CodeOptions& code, const Workspace& workspace);

// Changes with what stands behind a command, which no build system notices: the tools and the environment.
std::string identity_of_tools(const BuildSpec& spec, const Workspace& workspace);

}  // namespace pgo
