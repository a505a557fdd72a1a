#include "driver/engine/pipeline.hpp"

#include <algorithm>
#include <ranges>

#include "driver/engine/execution.hpp"
#include "driver/tools/git.hpp"
#include "driver/util/interrupt.hpp"
#include "driver/util/machine.hpp"

namespace pgo {
namespace {

std::string commands_script(const RunResult& result) {
  std::string script =
      "#!/bin/sh\n# The commands that made this result. Steps that pgo-driver does itself are comments.\nset -e\n";
  for (const auto& stage : result.stages) {
    if (!stage.record.commands.empty())
      script += fmt::format("\n# {}\n{}\n", stage.name, join(stage.record.commands, "\n"));
  }
  return script;
}

void add_once(Json& list, const Json& item) {
  if (std::ranges::none_of(list.items(), [&](const Json& each) { return each.dump() == item.dump(); })) list.push(item);
}

}  // namespace

Pipeline::Pipeline(Session& session, RunObserver& observer)
    : session_(session),
      observer_(observer),
      result_{session.recipe().name(), session.work().root()},
      rehearser_(session, observer, session.work().rehearsals()),
      cluster_(session, observer) {
  for (const Stage* stage : session.graph().stages()) {
    result_.stages.push_back({stage->name(), stage->kind()});
    numbers_[stage->name()] = result_.stages.size();
  }
}

void Pipeline::report(const Findings& findings) {
  for (const auto& finding : findings) {
    const auto same = [&](const Finding& other) {
      return other.message == finding.message && other.severity == finding.severity;
    };
    // Every build of one project has the same things to say about it.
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
  // The result grows with the stages, so with hundreds of them it is not rewritten for each.
  next_save_ = result_.stages.size() < 30 ? 0 : clock_.seconds() + (20 * (clock_.seconds() - result_.seconds));
}

void Pipeline::run() {
  const auto finish = [&] {
    cluster_.cancel();
    result_.running.clear();
    result_.seconds = clock_.seconds();
    if (!has_work_dir()) return;
    const Findings problems = findings_of([&] { save(); });
    if (result_.ok()) report(problems);
    // On a full disk, the last run's verdict must not pass for this one's.
    if (std::error_code ignored; !problems.empty()) fs::remove(session_.work().result(), ignored);
  };
  try {
    report(findings_of([&] {
      const Findings early = session_.preflight();
      // A run that cannot start leaves no new directory behind.
      if (!has_error(early) || WorkDir::is_one(session_.work().root())) lock_ = session_.work().claim();
      if (has_work_dir()) write_if_changed(session_.work().invocation(), session_.recipe().snapshot().dump(1));
      report(early);
      if (has_error(early)) return;
      prepare();
      Reuse reuse(session_, observer_);
      while (run_stages(reuse)) session_.records().clear();
    }));
  } catch (const Interrupted& interruption) {
    report(in_stage({error(codes::interrupted, "interrupted by " + signal_name(interruption.signal),
                           "Run again to go on from here.")},
                    result_.running));
    finish();
    throw;
  }
  finish();
}

void Pipeline::prepare() {
  if (const Resources needed = session_.estimate(); needed.disk > 0 || needed.memory > 0) {
    observer_.note(fmt::format("expected: about {} of disk and {} of memory; this machine has {} free and {}",
                               format_bytes(needed.disk), format_bytes(needed.memory),
                               format_bytes(free_disk(session_.work().root())), format_bytes(usable_memory())));
  }
  fs::remove(session_.work().result());
  rehearse_installed_toolchains(rehearser_);
  Runner runner(session_.work().shared() / "logs", observer_, 1);
  for (const auto& [directory, checkout] : session_.recipe().checkouts()) git::check_out(runner, checkout, directory);
  for (const auto& directory : session_.sources()) result_.sources.push(git::describe(directory));
}

void Pipeline::rehearse_only(const fs::path& directory) {
  report(session_.preflight());
  Rehearser rehearser(session_, observer_, directory);
  if (result_.ok()) report(findings_of([&] { rehearse_installed_toolchains(rehearser); }));
}

void Pipeline::rehearse_installed_toolchains(Rehearser& rehearser) {
  std::set<std::string> submitted;
  for (const Stage* stage : session_.selected()) {
    if (session_.toolchains().is_built(*stage) || stage->tools().empty()) continue;
    if (!session_.options().slurm)
      rehearser.rehearse_for(*stage);
    else if (!is_file(session_.work().record(stage->name())) && submitted.insert(rehearser.group_of(*stage)).second)
      cluster_.submit(*stage, true);
  }
  while (!cluster_.is_idle()) throw_if_error(cluster_.wait().findings);
}

// Where stages run side by side, the order of the list no longer keeps an install behind whatever can reject it.
bool Pipeline::is_ready(const Stage& stage) const {
  const auto is_finished = [&](const std::string& name) { return finished_.contains(name); };
  return std::ranges::all_of(session_.graph().prerequisites(stage), is_finished) &&
         std::ranges::all_of(session_.selected() | std::views::take(number_of(stage) - 1), [&](const Stage* earlier) {
           return is_finished(earlier->name()) ||
                  (earlier->lateness() >= stage.lateness() && !earlier->offers().writes_anywhere);
         });
}

bool Pipeline::run_stages(Reuse& reuse) {
  finished_.clear();
  start_over_ = false;
  std::list<const Stage*> waiting(session_.selected().begin(), session_.selected().end());
  // Jobs that are under way when another fails are left to finish: their work is kept.
  for (;;) {
    const bool may_start = !start_over_ && !has_error(result_.findings);
    const auto next =
        may_start ? std::ranges::find_if(waiting, [&](const Stage* stage) { return is_ready(*stage); }) : waiting.end();
    if (next != waiting.end()) {
      start(**next, reuse);
      waiting.erase(next);
    } else if (!cluster_.is_idle()) {
      end_job(cluster_.wait(), reuse);
    } else {
      return start_over_ && !has_error(result_.findings);
    }
  }
}

void Pipeline::start(const Stage& stage, Reuse& reuse) {
  throw_if_interrupted();
  StageResult& entry = entry_of(stage);
  if (reuse.makes_needless(stage)) {
    entry.reason = "not needed: a stored profile is used";
    finished_.insert(stage.name());
    observer_.stage_ended(entry, number_of(stage), result_.stages.size());
    return;
  }
  entry.status = Status::failed;
  began_[stage.name()] = clock_.seconds();
  if (!worked_.contains(stage.name())) entry.reason.clear();
  Runner runner(session_.work().stage(stage.name()) / "logs", observer_, session_.options().jobs);
  bool submitted = false;
  const Findings findings = findings_of([&] {
    if (reuse.stands_in_for(stage))
      entry.record = reuse.restore(stage);
    else
      submitted = bring_up_to_date(stage, runner);
  });
  if (!findings.empty()) entry.record.commands = runner.journal();
  if (!submitted) conclude(stage, findings, reuse);
}

bool Pipeline::bring_up_to_date(const Stage& stage, Runner& runner) {
  StageResult& entry = entry_of(stage);
  const Toolchain* toolchain = session_.toolchains().of(stage, session_.records());
  if (!stage.tools().empty())
    add_once(result_.toolchains, Json::object({{"version", toolchain->version()}, {"directory", toolchain->root()}}));
  if (!session_.options().slurm) rehearser_.rehearse_for(stage);
  throw_if_error(stage.preflight(session_.recipe()));
  const Context context = session_.context_for(stage, runner, toolchain);
  entry.flags = flags_json(stage.describe(context).flags);
  const Freshness freshness = session_.freshness(stage, context);
  if (!freshness.reason) {
    entry.record = freshness.earlier.value_or(Record{});
    return false;
  }
  entry.reason = *freshness.reason;
  entry.record = {};
  result_.running = stage.name();
  if (clock_.seconds() >= next_save_) save();
  if (session_.options().slurm) {
    observer_.note(
        fmt::format("[{}/{}] {}: submitted ({})", number_of(stage), result_.stages.size(), stage.name(), entry.reason));
    cluster_.submit(stage, false);
    return true;
  }
  observer_.stage_started(stage.name(), number_of(stage), result_.stages.size(), entry.reason);
  entry.record = execute_stage(session_, stage, context, freshness);
  if (!entry.record.nothing_redone) worked_.insert(stage.name());
  return false;
}

void Pipeline::end_job(const Cluster::Ended& job, Reuse& reuse) {
  Findings findings = job.findings;
  const auto record = Record::load(session_.work().record(job.stage->name()));
  if (findings.empty() && !record)
    findings = {error(codes::job_failed, "the job's record did not arrive",
                      "The work directory must be on a file system that all nodes share.")};
  StageResult& entry = entry_of(*job.stage);
  if (findings.empty()) entry.record = record.value_or(Record{});
  entry.record.commands = job.commands;
  if (!job.nothing_redone) worked_.insert(job.stage->name());
  conclude(*job.stage, findings, reuse);
}

void Pipeline::conclude(const Stage& stage, Findings findings, Reuse& reuse) {
  StageResult& entry = entry_of(stage);
  if (findings.empty()) {
    findings = entry.record.findings;
    append(findings, findings_of([&] { append(findings, stage.judge(entry.record)); }));
    session_.records()[stage.name()] = entry.record;
    for (const auto& binary : entry.record.build.value_or(Build{}).optimized())
      entry.sizes.set(binary.target, fs::file_size(binary.file));
  }
  if (entry.seconds == 0 || clock_.seconds() - began_[stage.name()] > entry.seconds) {
    entry.started = began_[stage.name()];
    entry.seconds = clock_.seconds() - entry.started;
  }
  if (reuse.gives_up(stage, findings)) {
    entry.status = Status::skipped;
    start_over_ = true;
    return;
  }
  if (!has_error(findings)) {
    entry.status = worked_.contains(stage.name()) ? Status::ran : Status::cached;
    finished_.insert(stage.name());
  }
  observer_.stage_ended(entry, number_of(stage), result_.stages.size());
  if (!has_error(findings)) append(findings, reuse.keep(stage, entry.record));
  report(in_stage(findings, stage.name()));
}

}  // namespace pgo
