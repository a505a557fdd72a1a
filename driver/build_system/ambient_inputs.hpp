// What a build takes from the shell and the machine, where no watch on its source can see it.
#pragma once

#include "driver/build_system/build_spec.hpp"

namespace pgo {

// These differ from one shell or CI job to the next, so tracking them would make every run build again.
bool is_volatile_variable(std::string_view name);

// The variables of the environment that a makefile or a script may use.
std::set<std::string> names_of_variables_in(std::string_view script);
// Their values, unless the build has them from `own`.
Observations variables_named_in(std::string_view script, const Environment& own, FileHashes& hashes);

// Empty for code, which a compiler reads, and for what is not text.
std::string text_of_script(const fs::path& file);
// Without comments, and without the rules for chores such as `make dist`.
std::string what_a_build_runs_of(const std::string& script);
// What the recipe tells the build, as if it were one of its scripts.
std::string text_of_recipe(const BuildSpec& spec);

// The .pc files on PKG_CONFIG_PATH.
Observations package_descriptions(const BuildSpec& spec, FileHashes& hashes);

}  // namespace pgo
