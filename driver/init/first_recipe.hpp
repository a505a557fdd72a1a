// The commented recipe that `init` writes.
#pragma once

#include "driver/init/choices.hpp"
#include "driver/init/typed_workload.hpp"

namespace pgo {

struct FirstRecipe {
  fs::path file;
  std::string extends;
  fs::path source;
  SystemKind system;
  bool has_bolt;
  std::string toolchain;
  Strings configure_args;
  Strings goals;
  std::string preset;
  std::map<std::string, std::string> defines;
  FirstChoices choices;
  TypedWorkloads workloads;
};

std::string recipe_text(const FirstRecipe& recipe, const Survey& survey);

}  // namespace pgo
