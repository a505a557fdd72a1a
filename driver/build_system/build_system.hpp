// What the driver needs of a build system. docs/architecture.md shows how to add one.
#pragma once

#include <memory>

#include "driver/build_system/build_spec.hpp"
#include "driver/build_system/contents.hpp"
#include "driver/build_system/survey.hpp"
#include "driver/model/outputs.hpp"

namespace pgo {

struct BuildResult {
  ProjectModel project;
  // What it read, each as it stood when it was read.
  Observations reads = {};
  // The build system's part: how the tree is tested and installed.
  TreeOrigin origin = {};
  Findings findings = {};
};

// One build, in the directory "build" of a workspace. It goes on from an earlier one, and gives what a clean one would.
class Build {
 public:
  virtual ~Build() = default;

  // What can be known before anything is compiled. Both throw build-failed.
  virtual ProjectModel configure() = 0;
  // `env` has what the pipeline adds to the build's environment.
  virtual BuildResult compile(TargetChoice choice, const Environment& env) = 0;

  // In place of those two, for routine `pending_work`. That work stands only if `is_as_it_was` says so of the files
  // that it read. Returns whether it does.
  using RoutineCheck = std::function<bool(const std::set<fs::path>& read)>;
  virtual bool do_routine_work(const Tree& /*tree*/, const Environment& /*env*/, const RoutineCheck& /*is_as_it_was*/) {
    return false;
  }

  // For a change that no command shows: has the compiles that `is_outdated` picks done again.
  virtual void redo(const std::function<bool(const CompileCommand&)>& is_outdated) = 0;
  // The same for all that a partial model does not list.
  virtual void redo_the_unlisted() = 0;
};

// Where install rules put their files: `top` stands for the root of the file system.
struct StagingArea {
  fs::path top;
  fs::path prefix;
  Strings components = {};  // empty for all
  // For the rules, the prefix itself is a link to `root`.
  bool stands_for_the_prefix = false;

  fs::path root() const { return resolve(top, prefix.relative_path()); }
};

class BuildSystem {
 public:
  struct Traits {
    // Of the recipe's keys that not every system has, those that this one has.
    Strings keys;
    // The directory of the stage into which the source is always copied; empty if it need not be.
    std::string copy_name = {};
    // Configuring shows every command, and none is written by hand.
    bool lists_commands = false;
    bool has_components_and_packages = false;
    // It can read an export by itself. Other systems run under the export's `with-profile`.
    bool includes_export = false;
  };

  explicit BuildSystem(Traits traits) : traits_(std::move(traits)) {}
  virtual ~BuildSystem() = default;
  const Traits& traits() const { return traits_; }
  // missing-tool for each program that it lacks to build this source.
  virtual Findings check_tools(const fs::path& /*source*/) const { return {}; }

  // The features that the user chose when they configured this source themselves, as "configure_args".
  virtual Strings arguments_of_own_build(const fs::path& /*source*/) const { return {}; }

  // These two must be called through `run_isolated`.
  virtual std::unique_ptr<Build> open(const BuildSpec& spec, const Workspace& workspace) const = 0;
  virtual Survey survey(const BuildSpec& spec, const Workspace& workspace) const = 0;

  // Shell text that builds the project without the driver, in its source directory. $PGO_EXPORT is an export's
  // directory.
  virtual std::string command_by_hand(const BuildSpec& spec) const = 0;

  // The rest is about a finished build. This one has no compiles.
  virtual ProjectModel describe(const Tree& tree) const = 0;
  virtual std::optional<PendingWork> pending_work(const Tree& /*tree*/) const { return std::nullopt; }
  // Frees the disk that only a rerun would use.
  virtual void trim(const Tree& /*tree*/) const {}
  // Builds what the project's tests need and their command does not build. False if there are no tests.
  virtual bool build_tests(const Tree& tree, Runner& /*runner*/) const { return !tree.origin.tests.command.empty(); }
  // Runs the project's rules, which the caller has confined. Throws tool-failed.
  virtual void install(const Tree& tree, const StagingArea& area, Runner& runner) const = 0;

 private:
  Traits traits_;
};

const BuildSystem& build_system(SystemKind kind);

}  // namespace pgo
