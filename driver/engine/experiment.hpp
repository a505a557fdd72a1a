// A run's recipe with a change, of which single stages can be run. They work in directories of their own, and read what
// the run's other stages have made.
#pragma once

#include "driver/engine/executor.hpp"

namespace pgo {

class Experiment {
 public:
  // The stages work below `directory`. Throws invalid-recipe if the patch does not go with the recipe.
  Experiment(Session& run, const Json& patch, const fs::path& directory);

  // No gate judges the result: a stale profile or a lost gain is not what is being looked for.
  TaskResult execute(const std::string& stage, Progress& progress);

  // Runs the stage only if it is not up to date, and adds its commands to the journal. Throws what went wrong.
  Outputs bring_up_to_date(const std::string& stage, Runner& runner);
  Session& session() { return *session_; }

 private:
  std::unique_ptr<Recipe> recipe_;
  std::unique_ptr<Session> session_;
};

}  // namespace pgo
