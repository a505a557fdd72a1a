#include "driver/engine/pipeline.hpp"

#include <algorithm>

#include "driver/engine/preflight.hpp"
#include "driver/util/interrupt.hpp"
#include "driver/util/machine.hpp"
#include "driver/workload/notes.hpp"

namespace pgo {
namespace {

std::string commands_script(const RunResult& result) {
  std::string script =
      "#!/bin/sh\n# The commands that made this result. Steps that pgo-driver does itself are comments.\nset -e\n";
  for (const auto& stage : result.stages) {
    if (!stage.commands.empty()) script += fmt::format("\n# {}\n{}\n", stage.name, join(stage.commands, "\n"));
  }
  return script;
}

}  // namespace

Pipeline::Pipeline(Session& session, Executor& executor, RunObserver& observer)
    : session_(session),
      executor_(executor),
      observer_(observer),
      result_{session.recipe().name(), session.work().root()} {
  for (const Stage* stage : session.graph().stages()) {
    result_.stages.push_back({stage->name(), stage->kind()});
    numbers_[stage->name()] = result_.stages.size();
  }
}

void Pipeline::run() {
  try {
    report(findings_of([&] { run_all(); }));
  } catch (const Interrupted& interruption) {
    report(in_stage({error(codes::interrupted, "interrupted by " + signal_name(interruption.signal),
                           "Run again to go on from here.")},
                    result_.running));
    finish();
    throw;
  }
  finish();
}

void Pipeline::run_all() {
  const Findings early = preflight(session_, executor_);
  // A run that cannot start leaves no new directory behind.
  if (!has_error(early) || is_work_directory(session_.work().root())) lock_ = session_.work().claim();
  if (has_work_dir()) write_if_changed(session_.work().invocation(), session_.recipe().snapshot().dump(1));
  report(early);
  if (has_error(early)) return;

  // What was learnt from a race goes when that is run again.
  if (!session_.options().redo.empty()) WorkloadNotes::forget_slow_cases(session_.work().shared());
  prepare();
  Reuse reuse(session_, observer_);
  for (bool again = true; again && !has_error(result_.findings);) again = run_pass(reuse);
  find_revisions();
  // Trials are kept after a failure, so that a diagnosis can resume where it stopped.
  if (!has_error(result_.findings) && session_.options().until.empty()) remove_tree(session_.work().trials());
}

void Pipeline::prepare() {
  if (const Resources needed = session_.estimate(); needed.disk > 0 || needed.memory > 0) {
    observer_.note(fmt::format("expected: about {} of disk and {} of memory; this machine has {} free and {}",
                               format_bytes(needed.disk), format_bytes(needed.memory),
                               format_bytes(free_disk(session_.work().root())), format_bytes(usable_memory())));
  }
  fs::remove(session_.work().result());
  remove_tree(session_.work().reproducer());
  executor_.rehearse();
  Runner runner(session_.work().shared() / "logs", observer_, 1);
  for (const auto& [directory, checkout] : session_.recipe().checkouts()) git::check_out(runner, checkout, directory);
}

bool Pipeline::run_pass(Reuse& reuse) {
  session_.records().clear();
  Pass pass{{session_.graph(), session_.selected()}, reuse};
  const auto can_start = [&](const Stage& stage) { return executor_.can_start(stage); };
  for (;;) {
    const bool may_start = !pass.must_repeat && !has_error(result_.findings);
    if (const Stage* next = may_start ? pass.scheduler.take_ready(can_start) : nullptr)
      start(*next, pass);
    else if (executor_.is_idle())
      return pass.must_repeat;
    else if (const auto task = executor_.wait())
      end_task(*task, pass);
  }
}

void Pipeline::start(const Stage& stage, Pass& pass) {
  throw_if_interrupted();
  StageResult& entry = entry_of(stage);
  if (pass.reuse.is_pruned(stage)) {
    skip(stage, "not needed: a stored profile is used", pass);
    return;
  }
  if (session_.race().reason_to_skip(stage)) {
    leave_out(stage, pass);
    return;
  }
  if (pass.reuse.invalidate_if_inputs_differ(stage)) {
    pass.must_repeat = true;
    return;
  }
  entry.status = Status::failed;
  began_[stage.name()] = clock_.seconds();
  if (!worked_.contains(stage.name())) entry.reason.clear();
  std::optional<Record> record;
  const Findings findings = findings_of(
      [&] { record = pass.reuse.is_hit(stage) ? pass.reuse.restore(stage) : kept_or_started(stage, pass); });
  if (record || !findings.empty()) conclude(stage, record, findings, pass);
}

void Pipeline::skip(const Stage& stage, const std::string& reason, Pass& pass) {
  StageResult& entry = entry_of(stage) = {.name = stage.name(), .kind = stage.kind(), .reason = reason};
  pass.scheduler.finish(stage);
  observer_.stage_ended(entry, number_of(stage), result_.stages.size());
}

void Pipeline::leave_out(const Stage& stage, Pass& pass) {
  // A cluster's job, and a later `export`, would take a record for a result.
  session_.records().erase(stage.name());
  fs::remove(session_.work().record(stage.name()));
  skip(stage, session_.race().reason_to_skip(stage).value_or(""), pass);
  if (session_.race().reopen_if_in_doubt()) race_again(pass);
}

void Pipeline::race_again(Pass& pass) {
  observer_.note("the earlier winner no longer holds, so all candidates race again");
  pass.must_repeat = true;
}

void Pipeline::free_disk_if_short() {
  if (session_.records().empty() || session_.estimate().disk <= free_disk(session_.work().root())) return;
  if (!std::exchange(was_short_of_disk_, true))
    observer_.note("the disk is short, so the objects of finished builds are removed");
  for (const auto& [name, record] : session_.records()) session_.graph().at(name).free_disk(record.outputs);
}

std::optional<Record> Pipeline::kept_or_started(const Stage& stage, Pass& pass) {
  StageResult& entry = entry_of(stage);
  const StageView view = session_.view_of(stage);
  if (!stage.tools().empty()) result_.add_toolchain(*view.toolchain);
  throw_if_error(stage.check_inputs(session_.recipe()));
  entry.flags = flags_json(stage.describe(view).flags);
  Freshness freshness = check_freshness(session_, stage, view);
  if (!freshness.reason) return std::move(freshness.earlier);
  // Pending work seldom changes a result, and without the stage the install and its tests would run again.
  if (!freshness.pending && session_.race().set_aside_if_it_lost(stage)) {
    leave_out(stage, pass);
    return std::nullopt;
  }

  entry.reason = *freshness.reason;
  entry.outputs = {};
  result_.running = stage.name();
  save();
  free_disk_if_short();

  executor_.start({stage, entry.reason, number_of(stage), result_.stages.size(), pass.scheduler.has_ready()},
                  freshness);
  return std::nullopt;
}

void Pipeline::end_task(const TaskResult& task, Pass& pass) {
  const Stage& stage = *task.stage;
  Findings findings = task.findings;
  const auto record = findings.empty() ? Record::load(session_.work().record(stage.name())) : std::nullopt;
  if (findings.empty() && !record) {
    findings = {error(codes::job_failed, "the job's record did not arrive",
                      "The work directory must be on a file system that all nodes share.")};
  }
  entry_of(stage).commands = task.commands;
  if (!task.nothing_redone) {
    worked_.insert(stage.name());
    session_.hashes().forget_lists();
  }
  conclude(stage, record, findings, pass);
}

void Pipeline::conclude(const Stage& stage, const std::optional<Record>& record, Findings findings, Pass& pass) {
  StageResult& entry = entry_of(stage);
  if (record) {
    entry.take(*record);
    // A kept measurement has the losers as they were before an edit.
    for (const auto& loser : session_.race().set_aside()) {
      if (entry.outputs.measurement) entry.outputs.measurement->forget(loser);
    }
    findings = record->outputs.findings;
    append(findings, findings_of([&] { append(findings, stage.judge(record->outputs)); }));
    session_.records()[stage.name()] = *record;
  }
  // Of two passes, the one that took longer is the one that did the work.
  if (const double seconds = clock_.seconds() - began_[stage.name()]; seconds > entry.seconds) {
    entry.started = began_[stage.name()];
    entry.seconds = seconds;
  }
  if (send_back_input(stage, findings, pass) || pass.reuse.invalidate_if_stale(stage, findings)) {
    entry.status = Status::skipped;
    pass.must_repeat = true;
    return;
  }
  if (const auto drop_out = session_.race().drop_if_it_may(stage, findings)) {
    leave_out(stage, pass);
    report(in_stage({*drop_out}, stage.name()));
    return;
  }
  const bool passed = !has_error(findings);
  if (passed && record && session_.race().withdraw_if_it_would(stage, record->outputs)) {
    // Its time was spent all the same.
    const double seconds = entry.seconds;
    leave_out(stage, pass);
    entry.seconds = seconds;
    report(in_stage(findings, stage.name()));
    return;
  }
  if (const auto& installation = entry.outputs.installation; passed && installation) {
    if (session_.race().reopen_if_in_doubt(installation->chosen)) {
      session_.race().drop_the_rejected(findings);
      race_again(pass);
    }
    session_.race().keep_winner(installation->chosen, findings);
  }
  if (passed) {
    entry.status = worked_.contains(stage.name()) ? Status::ran : Status::cached;
    pass.scheduler.finish(stage);
  }
  observer_.stage_ended(entry, number_of(stage), result_.stages.size());
  if (passed)
    append(findings, pass.reuse.store(stage));
  else
    stop_others(stage);
  findings = in_stage(findings, stage.name());
  investigate(findings, entry.seconds);
  report(findings);
}

bool Pipeline::send_back_input(const Stage& stage, const Findings& findings, Pass& pass) {
  const auto cause = std::ranges::find_if(findings, [&](const Finding& each) { return stage.sends_back_input(each); });
  if (cause == findings.end() || ++sent_back_[stage.name()] > most_times_sent_back) return false;
  observer_.note(fmt::format("{}: {}, so it is built again", stage.name(), cause->message));
  pass.reuse.follow_changed_keys();
  return true;
}

void Pipeline::stop_others(const Stage& failed) {
  for (const Stage* stopped : executor_.wind_down()) {
    entry_of(*stopped).status = Status::skipped;
    entry_of(*stopped).reason = fmt::format("stopped, as {} failed", failed.name());
  }
}

void Pipeline::investigate(Findings& findings, double stage_seconds) {
  const auto failure = std::ranges::find(findings, Severity::error, &Finding::severity);
  if (failure == findings.end() || !investigator_) return;
  try {
    investigator_(*failure, stage_seconds);
  } catch (const Interrupted&) {
    report(findings);
    throw;
  }
}

// Labels the result with git revisions. They are read at the end, when it is known whether the source changed during
// the run.
void Pipeline::find_revisions() {
  std::set<fs::path> directories;
  std::set<fs::path> used;
  std::set<std::string> changed;
  Strings outdated;
  for (const Stage* stage : session_.graph().stages()) {
    if (!stage->traits().incremental) continue;
    const Inputs inputs = session_.recipe_inputs_of(*stage);
    directories.insert(inputs.projects().begin(), inputs.projects().end());
    const auto record = session_.records().find(stage->name());
    if (record == session_.records().end()) continue;
    for (const auto& [file, hash] : record->second.outputs.reads.files()) {
      used.insert(file);
      // If no stage did any work, all were just found up to date, so the files are not checked again.
      if (worked_.empty() || session_.hashes().of(file) == hash) continue;
      changed.insert(file);
      add_once(outdated, stage->name());
    }
  }

  for (const auto& directory : directories) {
    git::Revision& revision = result_.sources.emplace_back(git::describe(directory, used));
    // If files changed during the run, the builds match no single revision.
    revision.modified = revision.modified || !changed.empty();
  }
  if (changed.empty()) return;
  report({warning(codes::source_changed,
                  fmt::format("{} during the run, after {} had been built",
                              describe_changes({changed.begin(), changed.end()}), join_some(outdated)),
                  "The stages may not all be of the same source. Run again: only what the change reaches is redone.")});
}

void Pipeline::report(const Findings& findings) {
  for (const auto& finding : findings) {
    const auto same = [&](const Finding& other) {
      return other.message == finding.message && other.severity == finding.severity;
    };
    // Builds of one project give the same warnings and notes, so each is shown once.
    if (finding.severity != Severity::error && std::ranges::any_of(result_.findings, same)) continue;
    result_.findings.push_back(finding);
    observer_.found(finding);
  }
}

void Pipeline::save() {
  result_.seconds = clock_.seconds();
  write_file(session_.work().result(), result_.to_json().dump(2) + "\n");
  write_if_changed(session_.work().commands(), commands_script(result_));
  write_if_changed(session_.work().hashes(), session_.hashes().to_save().dump());
}

void Pipeline::finish() {
  executor_.cancel();
  result_.running.clear();
  result_.seconds = clock_.seconds();
  if (!has_work_dir()) return;
  const Findings problems = findings_of([&] {
    session_.rewritten_files().save(session_.records(), session_.hashes());
    save();
  });
  if (result_.ok()) report(problems);
  // On a full disk, the last run's verdict must not pass for this one's.
  if (std::error_code ignored; !problems.empty()) fs::remove(session_.work().result(), ignored);
}

}  // namespace pgo
