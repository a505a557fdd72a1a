// All that a stage may know of a run: the artifacts that it declared as inputs, and its own place.
#pragma once

#include "driver/model/inputs.hpp"
#include "driver/model/outputs.hpp"
#include "driver/workload/jobs.hpp"

namespace pgo {

struct RunPlaces {
  fs::path work_dir;
  fs::path shared;                // for caches that all stages use
  fs::path project_source;        // of the recipe's own project
  fs::path front_end_cache = {};  // empty, unless parsed files are to outlive the work directory
  fs::path profile_store = {};    // empty without one
  fs::path bundle_root = {};      // in a replayed bundle: the directory that stands for the first machine's root
};

struct StageView {
  std::string recipe_name;
  RunPlaces places;
  fs::path directory;
  // Null in a plan, if it is missing or not built yet.
  const Toolchain* toolchain = nullptr;
  WorkloadParams params = {};
  // By the name of the stage that made each. Null where it has dropped out, or outside a run, is not made yet.
  std::map<std::string, const Outputs*> inputs = {};
  OtherStages others = {};
  bool is_redone = false;  // by --redo
  // The candidate that an earlier run installed. It must not go into a cache key.
  std::string earlier_winner = {};

  // How long each build so far took. Nor must this.
  std::map<std::string, double> seconds_of_builds = {};

  // For a stage that tries changes to the recipe.
  const Json* recipe = nullptr;
  RunChangedRecipe run_changed_recipe = {};

  // These throw std::logic_error for a stage that is no input.
  const Outputs* find(const std::string& stage) const;
  const Tree& tree(const std::string& stage) const;
  const Profile& profile(const std::string& stage) const;
  // Null if it is not made yet.
  const Tree* find_tree(const std::string& stage) const;

  // What is not made yet stays a placeholder. ${source} is the given directory, or else the project's.
  Resolver resolver(const fs::path& source = {}) const;
  BoundWorkload bind(const Workload& workload) const;
};

}  // namespace pgo
