// The commented recipe that `init` writes, and the steps that lead to it, in their order.
#pragma once

#include "driver/build_system/survey.hpp"

namespace pgo {

struct FirstRecipe {
  fs::path file;
  fs::path source;
  SystemKind system;
  // Empty until it is chosen, unless the user has named one.
  std::string extends;
  // As --llvm names it. Empty for the project's own compiler.
  std::string toolchain;
  Strings configure_args;
  Strings goals;
  std::string preset;
  std::map<std::string, std::string> defines;

  Strings targets;
  // For libraries: a program of the project that runs them, or sources from outside.
  std::string trainer_target;
  Paths trainer_sources;
  // As they were typed: a program's arguments, shell text that has $PGO_BINARY, or the commands of a server's clients.
  std::string train;
  std::string test;
  bool by_tests;
  std::optional<std::string> server_arguments;
  int port;
};

// Finds out what the project builds. `work_dir` is empty for the default.
Survey take_survey(const FirstRecipe& recipe, const fs::path& work_dir);

// What is installed comes before what is not, and programs before libraries. Throws missing-input.
Strings likely_targets(const Survey& survey);

// Settles `by_tests`, and the trainer where there is none yet. Throws missing-input if nothing can run the targets.
void choose_training(const Survey& survey, FirstRecipe& recipe);

// Whether BOLT has anything to work on.
bool can_rewrite(const Survey& survey, const FirstRecipe& recipe);

struct TypedWorkloads {
  Json train;
  // Null if there is none.
  Json test;
  // How inputs were held back for the test; empty if none were.
  std::string remark = {};
};

// From what was typed in the current directory to the workloads of a recipe in another.
TypedWorkloads typed_workloads(const Survey& survey, const FirstRecipe& recipe);

std::string recipe_text(const Survey& survey, const FirstRecipe& recipe, const TypedWorkloads& workloads);

}  // namespace pgo
