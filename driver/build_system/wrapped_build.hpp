// One build with Meson, Autotools or Make.
//
// Make sees neither changed flags nor, often, changed headers. So an earlier build is kept only where that is surely
// right: when nothing has changed but link flags, exclusions, or source files that it compiled and that no file
// includes.
#pragma once

#include "driver/build_system/build_system.hpp"
#include "driver/build_system/wrapper_setup.hpp"
#include "driver/model/observations.hpp"

namespace pgo {

struct WrappedBuild {
  WrapperLog log;
  // The user's files that it depends on.
  Observations reads;
  InstallRules install;
  Strings test_command;
  // The environment for the install and test commands.
  std::map<std::string, std::string> environment;
};

// In "build" in the workspace. `is_outdated` picks more compiles to run again. Throws build-failed.
WrappedBuild run_wrapped_build(const BuildSpec& spec, const Workspace& workspace,
                               const std::function<bool(const cmake::CompileCommand&)>& is_outdated = {});

}  // namespace pgo
