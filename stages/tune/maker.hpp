// Makes the binaries of a variant. Variants that are compiled alike share one build directory, and are only linked
// again.
#pragma once

#include "driver/workload/jobs.hpp"
#include "stages/build/build.hpp"
#include "stages/tune/variant.hpp"

namespace pgo {

struct MakerInputs {
  // The request of the build that tuning starts from, for another directory.
  std::function<BuildRequest(const fs::path& directory)> request_in;
  Tree start;
  // For BOLT and for context-sensitive counters.
  BoundWorkload training;
  Strings bolt_exclusions;
  fs::path bolt_runtime;
  double sampling_budget = 0;
};

class Maker {
 public:
  Maker(MakerInputs inputs, const Workspace& workspace) : inputs_(std::move(inputs)), workspace_(workspace) {}

  // The tree is a mirror in `directory`, so it stays as it is when the next variant is made. It can be installed only
  // until then. Profiles that `directory` has from an earlier call are used again. Throws what went wrong.
  Outputs make(const Variant& variant, const fs::path& directory);

  // Removes the build directories of all other variants.
  void remove_builds_but(const std::optional<Variant>& kept) const;

 private:
  fs::path build_directory(const Variant& variant) const;
  Workspace in(const fs::path& directory) const;
  BuildRequest request_for(const Variant& variant, const fs::path& directory);
  fs::path compile_helper(const Strings& helper) const;
  fs::path list_of_opaque_functions(const Variant& variant);
  // Builds in `directory`, with the variant's compiler.
  Outputs build_with(const Variant& variant, const BuildRequest& request, const fs::path& directory);
  Profile own_profile(const Variant& variant);
  Outputs build_variant(const Variant& variant);
  Profile bolt_profile(const Tree& tree, const fs::path& directory);

  MakerInputs inputs_;
  const Workspace& workspace_;
  std::optional<Toolchain> gcc_;
};

}  // namespace pgo
