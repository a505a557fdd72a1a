#include "driver/engine/experiment.hpp"

#include "driver/recipe/snapshot.hpp"

namespace pgo {

Experiment::Experiment(Session& run, const Json& patch, const fs::path& directory) {
  Restored restored = restore_snapshot(run.recipe().snapshot());
  restored.document.moved_to = run.recipe().moved_to();
  apply_patch(restored.document.root, patch);
  recipe_ = std::make_unique<Recipe>(std::move(restored.document), restored.settings);
  const Options& usual = run.options();
  session_ = std::make_unique<Session>(*recipe_, run.kinds(),
                                       Options{.work_dir = run.work().root(),
                                               .llvm = usual.llvm,
                                               .jobs = usual.jobs,
                                               .front_end_cache = usual.front_end_cache,
                                               .stages_below = directory});
  session_->records() = run.records();
  session_->hashes().add(run.hashes().to_save());
}

TaskResult Experiment::execute(const std::string& stage, Progress& progress) {
  const Stage& definition = session_->graph().at(stage);
  TaskResult result{&definition};
  const Findings problems = findings_of([&] {
    const Freshness freshness = check_freshness(*session_, definition, session_->view_of(definition));
    result = execute_stage(*session_, definition, freshness, progress);
  });
  append(result.findings, problems);
  if (const auto record = Record::load(session_->work().record(stage)); record && result.findings.empty())
    session_->records()[stage] = *record;
  return result;
}

Outputs Experiment::bring_up_to_date(const std::string& stage, Runner& runner) {
  const Stage& definition = session_->graph().at(stage);
  const Freshness freshness = check_freshness(*session_, definition, session_->view_of(definition));
  if (freshness.reason) throw_if_error(execute_stage(*session_, definition, freshness, runner.progress()).findings);
  const Record& record = session_->records()[stage] = Record::load(session_->work().record(stage)).value();
  for (const auto& line : record.commands) runner.journal(line);
  runner.count_memory({.peak_bytes = record.peak_bytes});
  return record.outputs;
}

}  // namespace pgo
