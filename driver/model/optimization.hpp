// What was done to make a tree fast, in terms that a build without the driver can repeat.
#pragma once

#include "driver/tools/toolchain.hpp"
#include "driver/util/json.hpp"

namespace pgo {

struct Optimization {
  // Files of one target that an exclusion treats alike.
  struct Exception {
    std::string target;
    Strings flags;
    Paths files;
  };
  struct Rewrite {
    fs::path profile;
    Strings flags;
  };

  std::string build_stage = {};  // empty if the driver added no flag
  int release = 0;               // the compiler's major version
  // With the paths of this build.
  fs::path profile = {};
  Strings compile_flags = {};
  Strings link_flags = {};
  Strings untrained_targets = {};
  Strings untrained_flags = {};
  Strings programs = {};
  Strings program_flags = {};
  Strings program_link_flags = {};
  std::vector<Exception> exceptions = {};
  // By target.
  std::map<std::string, Rewrite> rewrites = {};

  CompilerKind compiler = CompilerKind::clang;
  // Shell text that builds the project by hand: as it comes, and with the recipe's options and environment.
  std::string command = {};
  std::string command_with_options = {};

  bool uses_profile() const { return !profile.empty() || !rewrites.empty(); }
  Json to_json() const;
  static Optimization from_json(const Json& json);
};

}  // namespace pgo
