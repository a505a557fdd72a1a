// Brings a build directory in line with what the recipe excludes.
#pragma once

#include "driver/build_system/build_spec.hpp"
#include "driver/compiler/file_exclusions.hpp"
#include "driver/project/project_model.hpp"
#include "driver/project/targets.hpp"

namespace pgo {

FileExclusions file_exclusions_of(const BuildSpec& spec);

// Compiles trainers without the profile and LTO, and static libraries without LTO. A library's real users build that
// way too, so the benchmark times only what is delivered.
void exclude_trainers(const TargetChoice& choice, const CompileCommands& commands, Exclusions& exclusions);
// The same where only the build will show what it compiles.
void exclude_trainers_in_advance(const BuildSpec& spec, Exclusions& exclusions);

// Build tools are compiled plainly, since their counts would be discarded. Files shared with other targets are exempt.
void exclude_build_tools(const Strings& tools, const CompileCommands& commands, Exclusions& exclusions);

// A step that reads an object expects machine code, so it is compiled without LTO.
void exclude_inspected_objects(const ProjectModel& project, Exclusions& exclusions);

// Throws invalid-recipe for a pattern that matches no file: the fault that it was meant to cure would be back.
void check_exclusions(const BuildSpec& spec, const CompileCommands& commands, const Paths& sources_read);

}  // namespace pgo
