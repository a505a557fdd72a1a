// Checks, describes and declares the settings of a build, before anything runs.
#pragma once

#include "driver/build_system/build_spec.hpp"
#include "driver/model/inputs.hpp"
#include "driver/recipe/project.hpp"

namespace pgo {

// Complains about the keys that the project's build system has no use for.
void check_keys_for_system(const Project& project, const Fields& fields);

// The lines that `plan` shows below a build.
Strings describe_settings(const BuildSpec& spec, const std::string& preset);

// Adds CFLAGS and the like to the build's environment, unless the recipe or a preset has set them.
void add_own_flags(const Project& project, BuildSpec& spec);

// Lists what the build depends on, so that the engine can tell when it must run again.
void declare_inputs(const BuildSpec& spec, const Project& project, const Resolver& resolver, Inputs& inputs);

}  // namespace pgo
