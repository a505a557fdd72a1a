// The project that a build stage builds: the recipe's "project", with the stage's own keys on top.
#pragma once

#include "driver/recipe/exclusions.hpp"
#include "driver/tools/build_files.hpp"
#include "driver/tools/toolchain.hpp"
#include "driver/util/command.hpp"
#include "driver/util/hash.hpp"

namespace pgo {

struct Project {
  Template source;
  Strings targets;
  std::optional<Strings> optimize;
  // As the recipe names it, or as the source's files tell.
  SystemKind system() const;
  std::optional<SystemKind> named_system;
  Templates configure_args;
  Strings goals;
  // A script's shell text, by step.
  std::map<std::string, std::string> commands;
  std::string preset;
  Templates trainer;
  Templates caches;
  TemplateMap defines;
  TemplateMap env;
  // CFLAGS and the like, as the user's own build has them.
  TemplateMap own_flags;
  bool shrinks_untrained = false;
  Templates flags;
  Templates link_flags;
  std::optional<Template> toolchain_file;
  Strings emulator;
  // The runtimes for the target machine, where the toolchain has none.
  std::optional<Template> profile_runtime;
  std::optional<Template> bolt_runtime;
  Strings launcher;
  bool use_lld = true;
  // The source is an LLVM checkout, and gets the checks for one.
  bool is_llvm = false;
  bool share_front_end = true;
  double share_gib = 8;
  Exclusions exclusions;
  // Where to point when a target turns out not to exist.
  Location targets_at;
  Location optimize_at;
  Location preset_at;

  // The caches and the toolchain file.
  Templates scripts() const;
};

Project read_project(const Fields& project, const Fields& stage);
// Files and programs that the project's keys name, and that are not there.
Findings check_project(const Project& project, const Recipe& recipe);

// The directory that the "source" key names. Without the key, it is the directory of the recipe file.
Template read_source(const Fields& fields, Allow allow);
// missing-input unless the directory holds the files of that build system.
Findings check_source(const Template& source, const Recipe& recipe, SystemKind system = SystemKind::cmake);
Environment expand_environment(const TemplateMap& env, const Resolver& resolver);

// What "toolchain" asks for.
struct ToolchainSpec {
  ToolchainRequest installed = {};
  std::optional<Reference> built_by = {};
  // Clang, whatever the recipe's general choice. If that is clang too, there is no rival to race.
  bool is_rival = false;
  bool has_no_rival = false;

  // The same for all stages that share a toolchain.
  std::string key() const { return built_by ? "stage " + built_by->stage : installed.gcc + "\n" + installed.llvm; }
  CompilerKind compiler() const { return installed.compiler(); }
  // What it leaves open is taken from the recipe's general choice.
  ToolchainSpec completed_by(const ToolchainSpec& general) const;
  bool is_same(const ToolchainSpec& other) const { return key() == other.key(); }
};

std::optional<ToolchainSpec> read_toolchain(const Fields& fields);

}  // namespace pgo
