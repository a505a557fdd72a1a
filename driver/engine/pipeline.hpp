#pragma once

#include "driver/engine/session.hpp"
#include "driver/util/clock.hpp"

namespace pgo {

// Runs a recipe's stages in order, and keeps result.json current as it goes.
class Pipeline {
 public:
  Pipeline(Session& session, RunObserver& observer);

  // Failures end up in the result. Only Interrupted is thrown, after the result is saved.
  void run();
  // Only what a run does before its first stage. The rehearsals happen under `directory`.
  void rehearse_only(const fs::path& directory);
  const RunResult& result() const { return result_; }

 private:
  void run_stages();
  void run_stage(const Stage& stage, size_t index);
  Record execute(const Stage& stage, const Context& context, const Freshness& freshness);
  void rehearse_installed_toolchains();
  void rehearse(const Stage& first_user);
  void report(const Findings& findings);
  void save();

  Session& session_;
  RunObserver& observer_;
  RunResult result_;
  Stopwatch clock_;
  fs::path rehearsals_;
  std::set<std::string> rehearsed_;
  bool is_rehearsal_ = false;
};

}  // namespace pgo
