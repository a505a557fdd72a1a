// What running and planning share: one recipe, its graph and its work directory, and the question of what is up to
// date.
#pragma once

#include "driver/engine/result.hpp"
#include "driver/engine/toolchains.hpp"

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
  // How a cluster's job starts this run again, and where.
  Strings job_command = {};
  fs::path job_directory = {};
  bool is_rehearsal = false;
};

struct Freshness {
  Fingerprint fingerprint;
  std::optional<Record> earlier;
  // Why the stage must run, if it must.
  std::optional<std::string> reason;
  bool inputs_unchanged = false;
  // Outputs that are no longer what the stage made.
  Paths damaged;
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
  FileHashes& hashes() { return hashes_; }
  Records& records() { return records_; }
  // The stages up to --until.
  const std::vector<Stage*>& selected() const { return selected_; }

  std::set<fs::path> sources() const;

  Context context_for(const Stage& stage, Runner& runner, const Toolchain* toolchain);
  // Needs the records of the stages that it names.
  Freshness freshness(const Stage& stage, const Context& context);
  // Everything that can be checked without building: tools, files, and the size of the machine.
  Findings preflight();
  // Of the selected stages that have not run yet.
  Resources estimate() const;

 private:
  Findings check_resources() const;

  Recipe& recipe_;
  const StageKinds& kinds_;
  Options options_;
  WorkDir work_;
  Graph graph_;
  Toolchains toolchains_;
  FileHashes hashes_;
  Records records_;
  Environment params_;
  std::vector<Stage*> selected_;
};

Findings in_stage(Findings findings, const std::string& stage);

}  // namespace pgo
