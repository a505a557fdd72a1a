// What a build checks, whichever build system it uses.
#pragma once

#include "driver/tools/cmake_project.hpp"
#include "stages/build/build.hpp"

namespace pgo {

// Throws if the tree lacks a binary or a component that a later stage asks of it, or of another build of the project.
void check_requirements(const BuildRequest& request, const Tree& tree, const cmake::Codemodel& project);

}  // namespace pgo
