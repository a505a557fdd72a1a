// Before hours are spent, a tiny program goes through the recipe's own chain of tools and flags.
// The rehearsal is itself a recipe, run by the same engine, so it cannot drift from what the real stages do.
#pragma once

#include "driver/engine/stage.hpp"

namespace pgo {

class Rehearsal {
 public:
  static constexpr const char* workload = "probe";

  // Adds a stage that stands for `original`, unless an equal one is there. Returns its name in the rehearsal.
  std::string add(const std::string& original, const Json& definition);
  std::optional<std::string> find(const Stage* original) const;
  // The stage that stands for `original`, or a plain build where none does.
  std::string build_for(const Stage* original);
  // So that a value reaches the rehearsal as it is.
  static std::string literal(std::string_view text) { return replace_all(text, "${", "$${"); }

  const Json& stages() const { return stages_; }
  // Writes the probe's source under `directory`, and returns the recipe.
  Document prepare(const fs::path& directory) const;

 private:
  Json stages_ = Json::object();
  std::map<std::string, std::string> by_definition_;
  std::map<std::string, std::string> by_original_;
};

// A failure of the rehearsal means that this machine cannot run the recipe.
Findings as_rehearsal_failure(const Findings& findings, const Toolchain& toolchain);

}  // namespace pgo
