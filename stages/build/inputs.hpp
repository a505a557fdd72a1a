// Lists what a build depends on, so that the engine can tell when it must run again.
#pragma once

#include "driver/model/inputs.hpp"
#include "driver/recipe/project.hpp"
#include "stages/build/build.hpp"

namespace pgo {

void declare_inputs(const BuildSpec& spec, const Project& project, const Resolver& resolver, Inputs& inputs);

}  // namespace pgo
