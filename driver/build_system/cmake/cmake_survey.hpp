// A first look at a CMake project, which configuring alone gives.
#pragma once

#include "driver/build_system/survey.hpp"

namespace pgo {

Survey survey_with_cmake(const BuildSpec& spec, const Workspace& workspace);

}  // namespace pgo
