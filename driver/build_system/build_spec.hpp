// All that one build is told, with no placeholder left in it.
#pragma once

#include "driver/compiler/flags.hpp"
#include "driver/tools/build_files.hpp"
#include "driver/util/command.hpp"

namespace pgo {

// Which targets are wanted, each list with its place in the recipe.
struct TargetSpec {
  Strings build = {};  // empty for all
  std::optional<Strings> optimize = {};
  Location build_at = {};
  Location optimize_at = {};
};

// Where the trainer is built, relative to the build directory.
inline constexpr const char* trainer_directory = "pgo-trainer";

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
  // The front-end cache's size limit, and its directory if it is to outlive the work directory.
  uint64_t front_end_bytes = 0;
  fs::path front_end_cache = {};
  // Source files, or one CMake project, that use the project's libraries.
  Paths trainer = {};
  SystemKind system = SystemKind::cmake;
  // Outside CMake.
  Strings configure_args = {};
  Strings goals = {};
};

}  // namespace pgo
