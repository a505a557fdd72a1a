// Finds out what a project builds, before there is a recipe.
#pragma once

#include "driver/init/first_recipe.hpp"

namespace pgo {

struct LookOptions {
  // As --llvm names it. Empty for the project's own compiler.
  std::string toolchain;
  // The recipe will have the stage "as-is". If the look takes a build, it is then made as that stage's.
  bool has_as_is = false;
  // Empty for the default.
  fs::path work_dir = {};
};

Survey take_survey(const FirstRecipe& recipe, const LookOptions& options,
                   const std::function<void(const std::string&)>& say);

}  // namespace pgo
