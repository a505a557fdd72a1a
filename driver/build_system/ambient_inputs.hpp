// What a build takes from the shell and the machine, where no watch on its source can see it.
#pragma once

#include "driver/build_system/build_spec.hpp"

namespace pgo {

// These differ from one shell or CI job to the next, so tracking them would make every run build again.
bool is_volatile_variable(std::string_view name);

// The variables of the environment that a makefile or a script names, unless the build has them from `own`.
Observations variables_named_in(std::string_view script, const Environment& own, FileHashes& hashes);

// The .pc files on PKG_CONFIG_PATH.
Observations package_descriptions(const BuildSpec& spec, FileHashes& hashes);

}  // namespace pgo
