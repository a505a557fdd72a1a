// Runs a recipe's stages in order, and keeps result.json current as it goes.
#pragma once

#include "driver/engine/cluster.hpp"
#include "driver/engine/rehearser.hpp"
#include "driver/engine/reuse.hpp"
#include "driver/util/clock.hpp"

namespace pgo {

class Pipeline {
 public:
  Pipeline(Session& session, RunObserver& observer);

  // Failures end up in the result. Only Interrupted is thrown, after the result is saved.
  void run();
  // Only what a run does before its first stage. The rehearsals happen under `directory`.
  void rehearse_only(const fs::path& directory);
  const RunResult& result() const { return result_; }
  // It stays locked for as long as the pipeline lives.
  bool has_work_dir() const { return lock_.get() >= 0; }

 private:
  void prepare();
  void rehearse_installed_toolchains(Rehearser& rehearser);
  // Returns whether a stale stored profile calls for another pass.
  bool run_stages(Reuse& reuse);
  bool is_ready(const Stage& stage) const;
  void start(const Stage& stage, Reuse& reuse);
  // True if the stage was handed to the cluster.
  bool bring_up_to_date(const Stage& stage, Runner& runner);
  void end_job(const Cluster::Ended& job, Reuse& reuse);
  void conclude(const Stage& stage, Findings findings, Reuse& reuse);
  void report(const Findings& findings);
  void save();
  size_t number_of(const Stage& stage) const { return numbers_.at(stage.name()); }
  StageResult& entry_of(const Stage& stage) { return result_.stages[number_of(stage) - 1]; }

  Session& session_;
  RunObserver& observer_;
  RunResult result_;
  std::map<std::string, size_t> numbers_;
  Stopwatch clock_;
  Descriptor lock_;
  Rehearser rehearser_;
  Cluster cluster_;
  std::set<std::string> finished_;
  // Stages that did work in this run, in any pass.
  std::set<std::string> worked_;
  std::map<std::string, double> began_;
  double next_save_ = 0;
  bool start_over_ = false;
};

}  // namespace pgo
