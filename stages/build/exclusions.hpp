// Brings a build directory in line with what the recipe excludes.
#pragma once

#include "driver/build_system/build_spec.hpp"
#include "driver/build_system/targets.hpp"
#include "driver/compiler/file_exclusions.hpp"
#include "driver/tools/cmake_project.hpp"

namespace pgo {

FileExclusions file_exclusions_of(const BuildSpec& spec);

// Compiles trainers without the profile and LTO, and static libraries without LTO. A library's real users build that
// way too, so the benchmark times only what is delivered.
void exclude_trainers(const TargetChoice& choice, const std::vector<cmake::CompileCommand>& commands,
                      Exclusions& exclusions);

// Build tools are compiled plainly, since their counts would be discarded. Files shared with other targets are exempt.
void exclude_build_tools(const Strings& tools, const std::vector<cmake::CompileCommand>& commands,
                         Exclusions& exclusions);

// Whether the last build in the directory had other rules.
bool have_exclusions_changed(const BuildSpec& spec);

// Hands the rules to the launcher, and has Ninja compile again the files that they treat differently now.
void update_exclusions(const BuildSpec& spec, const std::vector<cmake::CompileCommand>& commands);

// Throws invalid-recipe for a pattern that matches no file: the fault that it was meant to cure would be back.
void check_exclusions(const BuildSpec& spec, const std::vector<cmake::CompileCommand>& commands);

}  // namespace pgo
