// Brings a build directory in line with what the recipe excludes.
#pragma once

#include "driver/build_system/build_spec.hpp"
#include "driver/compiler/file_exclusions.hpp"
#include "driver/project/project_model.hpp"
#include "driver/project/targets.hpp"

namespace pgo {

FileExclusions file_exclusions_of(const BuildSpec& spec);

// Adds the files of trainers, static libraries and build tools, and those whose objects a step reads.
void exclude_by_role(const ProjectModel& project, const TargetChoice& choice, BuildSpec& spec);

// Throws invalid-recipe for a pattern that matches no file: the fault that it was meant to cure would be back.
void check_exclusions(const BuildSpec& spec, const CompileCommands& commands, const Paths& sources_read);

}  // namespace pgo
