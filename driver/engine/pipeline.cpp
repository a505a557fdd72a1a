#include "driver/engine/pipeline.hpp"

#include <algorithm>

#include "driver/engine/rehearsal.hpp"
#include "driver/util/interrupt.hpp"
#include "driver/util/machine.hpp"

namespace pgo {
namespace {

// Keeps the display alive during a rehearsal, without showing its stages as if they were the recipe's.
class TickOnly : public RunObserver {
 public:
  explicit TickOnly(Progress& outer) : outer_(outer) {}
  void tick() override { outer_.tick(); }

 private:
  Progress& outer_;
};

std::string commands_script(const RunResult& result) {
  std::string script =
      "#!/bin/sh\n# The commands that made this result. Steps that pgo-driver does itself are comments.\nset -e\n";
  for (const auto& stage : result.stages) {
    if (!stage.record.commands.empty())
      script += fmt::format("\n# {}\n{}\n", stage.name, join(stage.record.commands, "\n"));
  }
  return script;
}

}  // namespace

Pipeline::Pipeline(Session& session, RunObserver& observer)
    : session_(session),
      observer_(observer),
      result_{session.recipe().name(), session.work().root()},
      rehearsals_(session.work().shared() / "rehearsals") {
  for (const Stage* stage : session.graph().stages()) result_.stages.push_back({stage->name(), stage->kind()});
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
}

void Pipeline::run() {
  Descriptor lock;
  const auto finish = [&] {
    result_.running.clear();
    result_.seconds = clock_.seconds();
    if (lock.get() < 0) return;
    const Findings problems = findings_of([&] { save(); });
    if (result_.ok()) report(problems);
    // On a full disk, the last run's verdict must not pass for this one's.
    if (std::error_code ignored; !problems.empty()) fs::remove(session_.work().result(), ignored);
  };
  try {
    report(findings_of([&] {
      const Findings early = session_.preflight();
      // A run that cannot start leaves no new directory behind.
      if (!has_error(early) || WorkDir::is_one(session_.work().root())) lock = session_.work().claim();
      report(early);
      if (!has_error(early)) run_stages();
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

void Pipeline::run_stages() {
  if (const Resources needed = session_.estimate(); needed.disk > 0 || needed.memory > 0) {
    observer_.note(fmt::format("expected: about {} of disk and {} of memory; this machine has {} free and {}",
                               format_bytes(needed.disk), format_bytes(needed.memory),
                               format_bytes(free_disk(session_.work().root())), format_bytes(usable_memory())));
  }
  fs::remove(session_.work().result());
  rehearse_installed_toolchains();
  for (size_t i = 0; i < session_.selected().size() && !has_error(result_.findings); ++i)
    run_stage(*session_.selected()[i], i);
}

void Pipeline::run_stage(const Stage& stage, size_t index) {
  throw_if_interrupted();
  StageResult& entry = result_.stages[index];
  entry.status = Status::failed;
  const Stopwatch clock;
  Runner runner(session_.work().stage(stage.name()) / "logs", observer_, session_.options().jobs);
  bool redone = false;
  Findings findings = findings_of([&] {
    rehearse(stage);
    throw_if_error(stage.preflight(session_.recipe()));
    const Context context = session_.context_for(stage, runner, session_.toolchains().of(stage, session_.records()));
    const Freshness freshness = session_.freshness(stage, context);
    if (!freshness.reason) {
      entry.record = freshness.earlier.value_or(Record{});
      return;
    }
    entry.reason = *freshness.reason;
    result_.running = stage.name();
    observer_.stage_started(stage.name(), index + 1, result_.stages.size(), entry.reason);
    save();
    entry.record = execute(stage, context, freshness);
    redone = !entry.record.nothing_redone;
  });
  if (findings.empty()) {
    findings = entry.record.findings;
    append(findings, findings_of([&] { append(findings, stage.judge(entry.record)); }));
    session_.records()[stage.name()] = entry.record;
  } else {
    entry.record.commands = runner.journal();
  }
  if (!has_error(findings)) entry.status = redone ? Status::ran : Status::cached;
  entry.seconds = clock.seconds();
  observer_.stage_ended(entry, index + 1, result_.stages.size());
  report(in_stage(findings, stage.name()));
}

Record Pipeline::execute(const Stage& stage, const Context& context, const Freshness& freshness) {
  const Stopwatch clock;
  const fs::path record_file = session_.work().record(stage.name());
  fs::remove(record_file);
  if (!stage.is_incremental() || has(session_.options().redo, stage.name())) remove_tree(context.directory);
  // Ninja would take a file that was tampered with for its own work.
  for (const auto& file : freshness.damaged) {
    if (is_within(file, context.directory)) fs::remove(file);
  }
  fs::create_directories(context.directory);

  Record record;
  Findings problems = findings_of([&] { record = stage.run(context); });
  // On a full disk, tools fail in misleading ways or cut their files short in silence.
  if (const auto full = full_disk(context.directory); full && (problems.empty() || !problems[0].is(codes::disk_full))) {
    problems = {*full};
  }
  throw_if_error(problems);

  for (const auto& file : record.files()) record.file_hashes[file] = context.hashes.of(file);
  record.fingerprint = freshness.fingerprint;
  record.commands = context.runner.journal();
  record.seconds = clock.seconds();
  record.peak_bytes = context.runner.peak_bytes();
  record.nothing_redone = record.nothing_redone && freshness.inputs_unchanged;
  if (record.nothing_redone && freshness.earlier) {
    record.seconds = freshness.earlier->seconds;
    record.peak_bytes = freshness.earlier->peak_bytes;
  }
  record.save(record_file);
  return record;
}

void Pipeline::rehearse_only(const fs::path& directory) {
  rehearsals_ = directory;
  report(session_.preflight());
  if (result_.ok()) report(findings_of([&] { rehearse_installed_toolchains(); }));
}

void Pipeline::rehearse_installed_toolchains() {
  for (const Stage* stage : session_.selected()) {
    if (!session_.toolchains().is_built(*stage)) rehearse(*stage);
  }
}

void Pipeline::rehearse(const Stage& first_user) {
  Toolchains& toolchains = session_.toolchains();
  const std::string key = toolchains.key_of(first_user);
  if (is_rehearsal_ || first_user.tools().empty() || !rehearsed_.insert(key).second) return;
  const Toolchain& toolchain = *toolchains.of(first_user, session_.records());
  const Strings parts = toolchains.parts_for(key);
  throw_if_error(toolchain.missing(parts));
  result_.toolchains.push(Json::object({{"version", toolchain.version()}, {"directory", toolchain.root()}}));

  Rehearsal rehearsal;
  for (const Stage* stage : session_.graph().stages()) {
    if (toolchains.key_of(*stage) == key) stage->rehearse(rehearsal);
  }
  std::string identity = rehearsal.stages().dump() + host_name();
  for (const auto& part : parts) identity += toolchain.identity(part, session_.hashes());
  for (const char* program : {"cmake", "ninja"}) identity += session_.hashes().of(find_program(program).value_or(""));
  const fs::path passed = rehearsals_ / (hash_text(identity).substr(0, 16) + ".passed");
  if (is_file(passed)) return;

  const Stopwatch clock;
  observer_.activity(fmt::format("rehearsing with LLVM {}", toolchain.version()));
  throw_if_error(toolchain.mismatched(parts));
  if (rehearsal.stages().keys().empty()) return;
  const fs::path directory = fresh_directory(rehearsals_ / "last");
  Recipe recipe(rehearsal.prepare(directory / "source"), {});
  Session session(recipe, session_.kinds(), {directory / "work", toolchain.bin(), session_.options().jobs});
  TickOnly quiet(observer_);
  Pipeline nested(session, quiet);
  nested.is_rehearsal_ = true;
  nested.run();
  throw_if_error(as_rehearsal_failure(nested.result().findings, toolchain));
  remove_tree(directory);
  write_file(passed, "");
  observer_.note(fmt::format("rehearsal passed with LLVM {} in {} ({})", toolchain.version(), toolchain.root().string(),
                             format_seconds(clock.seconds())));
}

}  // namespace pgo
