// Before hours are spent, a tiny program goes through the recipe's own chain of tools and flags.
// The rehearsal is itself a recipe, run by the same engine, so it cannot drift from what the real stages do.
#pragma once

#include "driver/recipe/document.hpp"
#include "driver/tools/toolchain.hpp"

namespace pgo {

class Progress;
class Session;
class Stage;

class Rehearsal {
 public:
  // The workload of caches/probe/recipe.json.
  static constexpr const char* workload = "probe";

  // Adds a stage that stands for `original`, unless an equal one is there. Returns its name in the rehearsal.
  std::string add(const std::string& original, const Json& definition);
  // The name of the stage that stands for `original`.
  std::optional<std::string> find(const std::string& original) const;
  // Escapes the text, so that the rehearsal's recipe does not read placeholders in it.
  static std::string literal(std::string_view text) { return replace_all(text, "${", "$${"); }

  // A program from PATH that the stages use. The rehearsal is repeated when it changes.
  void use_program(const std::string& name) { add_once(programs_, name); }

  const Json& stages() const { return stages_; }
  const Strings& programs() const { return programs_; }

 private:
  Json stages_ = Json::object();
  Strings programs_;
  std::map<std::string, std::string> by_definition_;
  std::map<std::string, std::string> by_original_;
};

// Equal for stages that are rehearsed together: those with one toolchain and, on a cluster, one kind of node.
std::string rehearsal_group_of(Session& session, const Stage& stage);
// Rehearses the stage's group, once in a session. One that passed is remembered under `rehearsals`, until a tool
// changes. Throws what went wrong.
void rehearse_for(Session& session, const Stage& stage, const fs::path& rehearsals, Progress& progress);

}  // namespace pgo
