// "exclude": the files and functions that an optimization is to leave alone.
#pragma once

#include "driver/recipe/fields.hpp"

namespace pgo {

struct Exclusions {
  // Files, as patterns.
  Strings lto = {};
  Strings profile = {};
  Strings pass_files = {};
  // How many of the optimizer's passes run on `pass_files`.
  uint64_t passes = 0;

  // Functions.
  Strings profile_functions = {};
  Strings bolt = {};

  Location where = {};
  // The sources of programs that only run during the build. The driver finds these itself.
  Strings build_tools = {};

  bool names_files() const { return !lto.empty() || !profile.empty() || !pass_files.empty(); }
  // Adds what a stage says to what the project says.
  void add(const Exclusions& more);
};

// In "bolt", it stands for every function.
inline constexpr const char* every_function = "*";

// Reads the "exclude" key of the project or of a build stage.
Exclusions read_exclusions(const Fields& owner);

// Reads the "exclude" key of a stage that runs BOLT and compiles nothing.
Strings read_bolt_exclusions(const Fields& stage);

}  // namespace pgo
