// Makes the binaries of a variant, as plain stages that it adds to the recipe. Variants that are compiled alike share
// one build stage, and are only linked again.
#pragma once

#include "driver/model/outputs.hpp"
#include "driver/tools/workspace.hpp"
#include "stages/tune/variant.hpp"

namespace pgo {

struct MakerInputs {
  Json recipe;
  RunChangedRecipe run;
  // The tuning stage, and the build that it starts from.
  std::string stage;
  std::string start_stage;
  Tree start;
  // The workload for BOLT and for counters of a variant's own.
  std::string training;
  double sampling_budget = 0;
};

class Maker {
 public:
  Maker(MakerInputs inputs, const Workspace& workspace) : inputs_(std::move(inputs)), workspace_(workspace) {}

  // The tree is a mirror, so it stays as it is when the next variant is made. It can be installed only until then.
  // Its place is named after `directory`. Throws what went wrong.
  Outputs make(const Variant& variant, const fs::path& directory);
  // Removes the stages of all variants, or of all but the one that was made last.
  void remove_stages(bool keeps_last) const;

 private:
  fs::path compile_helper(const Strings& helper, bool is_shared = false) const;
  Outputs add_to_the_start(const fs::path& library, const fs::path& directory) const;
  fs::path list_of_opaque_functions(const Variant& variant);
  Json build_keys(const Variant& variant);

  MakerInputs inputs_;
  const Workspace& workspace_;
  Strings last_stages_;
};

}  // namespace pgo
