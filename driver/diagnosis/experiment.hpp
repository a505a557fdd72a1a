// A run's recipe with a change, of which single stages can be run. They work in directories of their own, and read what
// the run's other stages have made.
#pragma once

#include "driver/engine/executor.hpp"

namespace pgo {

class Experiment {
 public:
  // Throws invalid-recipe if the patch does not go with the recipe.
  Experiment(Session& run, const Json& patch);

  // No gate judges the result: a stale profile or a lost gain is not what is being looked for.
  TaskResult execute(const std::string& stage, Progress& progress);

  Session& session() { return *session_; }

 private:
  std::unique_ptr<Recipe> recipe_;
  std::unique_ptr<Session> session_;
};

// The patch that gives one stage these keys.
Json stage_patch(const std::string& stage, const Json& keys);

// Both, the second on top.
Json combined(Json first, const Json& second);

}  // namespace pgo
