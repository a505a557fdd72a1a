// All that one build is told, with no placeholder left in it.
#pragma once

#include "driver/build_system/source_copy.hpp"
#include "driver/compiler/flags.hpp"
#include "driver/project/targets.hpp"
#include "driver/tools/build_files.hpp"
#include "driver/util/command.hpp"

namespace pgo {

struct BuildSpec {
  fs::path source;
  TargetSpec targets = {};
  Paths caches = {};
  std::map<std::string, std::string> defines = {};
  Environment env = {};
  fs::path toolchain_file = {};
  Strings emulator = {};
  Strings launcher = {};
  CodeOptions code = {};
  // Where it will be installed, if anywhere. A prefix that the defines or caches set takes precedence.
  fs::path install_prefix = {};
  // It, or a build of the same configuration, will be installed.
  bool is_delivered = false;
  bool may_lose_features = false;
  // The user has asked for it to be done again, so it takes nothing from other stages.
  bool is_redone = false;
  // CMake's, unless the recipe sets one. Empty leaves it to the project.
  std::string build_type = "Release";
  // The front-end cache's size limit, and its directory if it is to outlive the work directory.
  uint64_t front_end_bytes = 0;
  fs::path front_end_cache = {};
  // Where the run keeps what it makes, apart from its work directory and its prefix.
  Paths stores = {};
  // Source files, or one CMake project, that use the project's libraries.
  Paths trainer = {};
  SystemKind system = {};

  Strings configure_args = {};
  Strings goals = {};
  // A script's shell text, by step.
  std::map<std::string, std::string> commands = {};

  // These two are set by `run_isolated`. With a copy, `source` is the directory in that.
  const SourceCopy* copy = nullptr;
  Paths roots = {};

  fs::path original_of(const fs::path& file) const {
    return copy != nullptr && (file == source || copy->find(file) != nullptr) ? resolve("/", copy->original_of(file))
                                                                              : file;
  }
  // As GIT_TRACE, it shows whether a build asks git anything.
  fs::path git_trace() const { return code.directory / "git-trace"; }
  std::string search_path() const {
    return (env.contains("PATH") ? env.at("PATH") : environment_value("PATH")).value_or("");
  }
  // The directories in which to watch what a build reads.
  std::set<fs::path> watched() const {
    return copy != nullptr ? std::set{copy->directory()} : watchable({roots.begin(), roots.end()});
  }
};

}  // namespace pgo
