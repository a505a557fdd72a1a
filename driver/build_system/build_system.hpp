// The build systems that get their flags through the compiler wrapper. Each only has to say which commands to run.
#pragma once

#include "driver/build_system/build_spec.hpp"
#include "driver/tools/runner.hpp"

namespace pgo {

// Where a build's commands run, and with which variables.
struct BuildSite {
  const BuildSpec& spec;
  fs::path build;
  Environment env;
  Runner& runner;

  // Throws build-failed.
  void require(const char* step, const Strings& argv) const;
  // What a command prints, if it succeeds.
  std::optional<std::string> ask(const char* name, const Strings& argv) const;
};

struct InstallRules {
  // Empty if there are none that can be trusted to honour DESTDIR.
  Strings command = {};
  // The names of the files that the rules mention, without directories.
  std::set<std::string> names = {};
};

class BuildSystem {
 public:
  virtual ~BuildSystem() = default;

  // Whether the build directory starts as a copy of the source.
  virtual bool builds_in_source() const = 0;
  virtual void configure(const BuildSite& site) const = 0;
  virtual void build(const BuildSite& site) const = 0;
  // These two are for after the build.
  virtual InstallRules install_rules(const BuildSite& site) const = 0;
  // Empty if the project has no tests.
  virtual Strings test_command(const BuildSite& site) const = 0;
};

// For any kind but CMake.
const BuildSystem& build_system(SystemKind kind);
// missing-tool for each program that it lacks to build this source.
Findings check_build_tools(SystemKind kind, const fs::path& source);

}  // namespace pgo
