// What running and planning share: one recipe, its graph, its work directory, and the records of finished stages.
#pragma once

#include "driver/engine/race.hpp"
#include "driver/engine/record.hpp"
#include "driver/engine/rewritten_files.hpp"
#include "driver/engine/toolchains.hpp"
#include "driver/engine/work_dir.hpp"
#include "driver/util/job_slots.hpp"

namespace pgo {

struct Options {
  fs::path work_dir;  // empty for the default
  std::string llvm = {};
  int jobs = 1;
  std::string until = {};
  Strings redo = {};
  fs::path profile_store = {};
  // The store is a bundle's: each profile in it is used, however it fits.
  bool profiles_pinned = false;
  fs::path front_end_cache = {};
  bool slurm = false;
  // The most that a cluster's job may ask for; 0 for no limit.
  uint64_t job_memory = 0;
  // How a cluster's job starts this run again, and where.
  Strings job_command = {};
  fs::path job_directory = {};
  bool is_rehearsal = false;
  // An experiment keeps its stages there, so as not to disturb those of the run.
  fs::path stages_below = {};
};

class Session {
 public:
  // Throws invalid-recipe or invalid-usage. Touches nothing.
  Session(Recipe& recipe, const StageKinds& kinds, Options options);

  const Recipe& recipe() const { return recipe_; }
  const StageKinds& kinds() const { return kinds_; }
  const Options& options() const { return options_; }
  const Graph& graph() const { return graph_; }
  const WorkDir& work() const { return work_; }
  Toolchains& toolchains() { return toolchains_; }
  Race& race() { return race_ ? *race_ : race_.emplace(*this); }
  FileHashes& hashes() { return hashes_; }
  const RewrittenFiles& rewritten_files() const { return rewritten_files_; }
  Records& records() { return records_; }
  // In a process that does one stage's work while others go on.
  void expect_other_stages() { others_run_meanwhile_ = true; }
  JobSlots job_slots(const Stage& stage) const;
  // True only the first time for each group of stages.
  bool claim_rehearsal(const std::string& group) { return rehearsed_.insert(group).second; }

  // The stages up to --until.
  const std::vector<const Stage*>& selected() const { return selected_; }

  // With the artifacts that are made so far. Throws missing-tool.
  StageView view_of(const Stage& stage);
  // With no toolchain and no artifacts, so that it depends on the recipe alone.
  StageView recipe_view_of(const Stage& stage) const;
  // What the stage declares under that view.
  Inputs recipe_inputs_of(const Stage& stage) const;

  // The disk and memory that the selected stages need, counting only those that have not run yet.
  Resources estimate() const;

 private:
  const Recipe& recipe_;
  const StageKinds& kinds_;
  Options options_;
  WorkDir work_;
  Graph graph_;
  Toolchains toolchains_;
  FileHashes hashes_;
  RewrittenFiles rewritten_files_{work_.shared() / "rewritten.json", hashes_};
  Records records_;
  std::optional<Race> race_;
  std::set<std::string> rehearsed_;
  WorkloadParams params_;
  std::vector<const Stage*> selected_;
  bool others_run_meanwhile_ = options_.slurm;
};

}  // namespace pgo
