// A build system that gets its flags through the compiler wrapper. Each only has to say which commands to run.
#pragma once

#include "driver/build_system/build_system.hpp"

namespace pgo {

// Where a build's commands run, and with which variables.
struct BuildSite {
  const BuildSpec& spec;
  fs::path directory;
  Environment env;
  Runner& runner;
  int jobs = 1;

  // Throws build-failed.
  void require(const char* step, const Strings& argv) const;
};

class WrappedSystem : public BuildSystem {
 public:
  // What to run in a finished build. Both are empty if the project has no such rules. The install gets DESTDIR.
  struct Commands {
    Strings install = {};
    TestSuite tests = {};
  };

  using BuildSystem::BuildSystem;

  // The files that a build of the user's may have generated, and that this one would take for up to date.
  virtual Strings doubtful_files(const SourceTree& /*tree*/) const { return {}; }
  // Before each build, in a fresh copy of the source.
  virtual void prepare(BuildSite& /*site*/) const {}
  // The wrapper adds no flag meanwhile, so that checks with -Werror give their usual results.
  virtual void configure(const BuildSite& site) const = 0;
  // Whether what `configure` writes depends on its directory only by naming it. Stages then share that work.
  virtual bool configures_alike_anywhere() const { return false; }
  virtual void build(const BuildSite& site) const = 0;
  virtual Commands commands_of(const BuildSite& site) const = 0;

  std::unique_ptr<Build> open(const BuildSpec& spec, const Workspace& workspace) const override;
  Survey survey(const BuildSpec& spec, const Workspace& workspace) const override;
  ProjectModel describe(const Tree& tree) const override;
  void trim(const Tree& tree) const override;
  void install(const Tree& tree, const StagingArea& area, Runner& runner) const override;

 protected:
  virtual void run_install(const Command& command, const StagingArea& /*area*/, Runner& runner) const {
    runner.require("install", command);
  }
  // missing-tool, unless the program is on PATH.
  static Findings require_program(const std::string& program, const char* package);
};

}  // namespace pgo
