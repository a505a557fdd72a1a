// Putting the compiler wrapper in the way of a build, and reading what it logged.
#pragma once

#include "driver/build_system/build_spec.hpp"
#include "driver/compiler/wrapper_settings.hpp"
#include "driver/tools/cmake_project.hpp"
#include "driver/tools/workspace.hpp"

namespace pgo {

// Installs the wrapper under every usual compiler name, since many Makefiles hard-code one. Returns the variables with
// which a build finds it. The wrapper adds no flags until `wrapper_variable` is set too.
Environment install_wrapper(const BuildSpec& spec, const Workspace& workspace);

WrapperSettings wrapper_settings(const CodeOptions& code, const Workspace& workspace);

// The latest command for each output that exists.
struct WrapperLog {
  explicit WrapperLog(const fs::path& file);

  // Programs go by their file names, and shared libraries as "libfoo", unless `wanted` has "foo" or the like.
  cmake::Codemodel project(const Strings& wanted) const;
  void write_compile_database(const fs::path& build) const;

  std::vector<cmake::CompileCommand> compiles;
  std::map<fs::path, Strings> links;

 private:
  std::map<fs::path, fs::path> directories_;
};

}  // namespace pgo
