#include "driver/engine/executor.hpp"

#include "driver/engine/local_executor.hpp"
#include "driver/engine/slurm_executor.hpp"
#include "driver/util/clock.hpp"

namespace pgo {
namespace {

void prepare_directory(const Session& session, const Stage& stage, const Freshness& freshness) {
  const fs::path directory = session.work().stage(stage.name());
  fs::remove(session.work().record(stage.name()));
  if (!stage.traits().incremental || has(session.options().redo, stage.name())) remove_tree(directory);
  // Remove changed outputs, or the build system would take them for up to date.
  for (const auto& file : freshness.damaged) {
    if (is_within(file, directory)) fs::remove(file);
  }
  fs::create_directories(directory);
}

// The kernel does not say who wrote. A file that changed after it was read counts as edited the first time, and from
// then on as one that the workload rewrites. For a declared file, the cache key tells of an edit.
void note_accesses(Session& session, ReadWatch::Accesses accesses, const Inputs& inputs, Record& record) {
  const RewrittenFiles& known = session.rewritten_files();
  const std::set<fs::path> declared = inputs.files();
  for (const auto& file : accesses.changed) {
    if (is_within(file, session.work().root()) || !is_file(file)) continue;
    // An install reads the files that it replaces.
    if (const auto& installation = record.outputs.installation; installation && is_within(file, installation->prefix)) {
      accesses.read.erase(file);
      continue;
    }
    record.rewritten[file] = known.last_edit_of(file);
    if (accesses.read.erase(file) > 0 && !declared.contains(file) && !known.contains(file))
      record.outputs.reads.add_changed(file);
  }
  record.written = {accesses.written.begin(), accesses.written.end()};
  Observations& reads = record.outputs.reads;
  reads.add(accesses, session.hashes());
  if (!inputs.is_watched_closely()) return;
  for (const auto& file : accesses.read) reads.add(Observations::Kind::mode, file, session.hashes());
  reads.add_names_like(accesses.read, accesses.listed, session.hashes());
}

// A workload may rewrite a file of a tree, such as a database. What counts is the file as the build left it, and will
// leave it again.
void note_rewritten_fixtures(Session& session, const Stage& stage, const ReadWatch::Accesses& accesses,
                             Record& record) {
  for (const auto& name : session.graph().inputs_of(stage)) {
    const auto input = session.records().find(name);
    if (input == session.records().end() || !input->second.outputs.tree) continue;
    const auto& built = input->second.file_hashes;
    const Tree& tree = *input->second.outputs.tree;
    for (const auto& file : accesses.changed) {
      if (built.contains(file)) record.outputs.reads.add_as(file, built.at(file));
      if (built.contains(file) || !is_within(file, tree.origin.source_copy)) continue;
      const fs::path original = resolve(tree.source, file.lexically_relative(tree.compiled_source()));
      if (is_file(original)) record.outputs.reads.add(Observations::Kind::file, original, session.hashes());
    }
  }
}

// Runs the stage, and notes which of the user's files it touches besides those that it declared.
Record run_watched(Session& session, const Stage& stage, const StageView& view, const Workspace& workspace,
                   const Inputs& inputs) {
  if (stage.traits().incremental) return {stage.run(view, workspace)};
  std::set<fs::path> roots = inputs.watched();
  // What a stage reads in another stage's tree is covered by that tree's digest.
  std::erase_if(roots, [&](const fs::path& root) { return is_within(root, view.directory.parent_path()); });
  roots.insert(inputs.watched_copies().begin(), inputs.watched_copies().end());
  ReadWatch watch(watchable(roots), holds_no_inputs, workspace.runner.progress());
  Record record;
  workspace.runner.reporting_to(watch, [&] { record.outputs = stage.run(view, workspace); });
  note_accesses(session, watch.accesses(), inputs, record);
  note_rewritten_fixtures(session, stage, watch.accesses(), record);
  return record;
}

}  // namespace

TaskResult execute_stage(Session& session, const Stage& stage, const Freshness& freshness, Progress& progress) {
  const Stopwatch clock;
  Runner runner(session.work().stage(stage.name()) / "logs", progress, session.options().jobs);
  TaskResult result{&stage};
  result.findings = findings_of([&] {
    throw_if_error(stage.check_machine());
    const StageView view = session.view_of(stage);
    const Workspace workspace{view.directory, view.places.shared, view.toolchain, runner, session.hashes()};
    prepare_directory(session, stage, freshness);
    for (const auto& place : session.recipe().writable()) {
      if (!fs::exists(place)) fs::create_directories(place);
    }
    Confinement::always_allow(session.recipe().writable());

    fs::create_directories(workspace.shared);
    session.job_slots(stage).publish();

    const auto& earlier = freshness.earlier;
    if (freshness.pending && freshness.pending->is_routine &&
        stage.do_routine_work(view, workspace, earlier->outputs)) {
      result.nothing_redone = true;
      earlier->save(session.work().record(stage.name()));
      return;
    }

    // The stage may write among the user's files.
    session.hashes().forget_lists();
    Record record;
    Findings problems = findings_of([&] { record = run_watched(session, stage, view, workspace, freshness.inputs); });
    // On a full disk, tools fail in misleading ways or cut their files short in silence.
    if (const auto full = full_disk(view.directory); full && (problems.empty() || !problems[0].is(codes::disk_full)))
      problems = {*full};
    throw_if_error(problems);

    for (const auto& file : record.outputs.files()) record.file_hashes[file] = session.hashes().of(file);
    record.key = freshness.key;
    record.commands = runner.journal();
    record.seconds = clock.seconds();
    record.peak_bytes = runner.peak_bytes();
    if (freshness.pending && stage.traits().incremental && record.digest() == earlier->digest()) {
      result.nothing_redone = true;
      record.seconds = earlier->seconds;
      record.peak_bytes = earlier->peak_bytes;
    }
    record.save(session.work().record(stage.name()));
  });
  result.commands = runner.journal();
  return result;
}

Json TaskResult::to_json() const {
  return Json::object(
      {{"findings", pgo::to_json(findings)}, {"nothing_redone", nothing_redone}, {"commands", commands}});
}

TaskResult TaskResult::from_json(const Stage& stage, const Json& json) {
  return {&stage, findings_from_json(json["findings"]), json["nothing_redone"].boolean(), json["commands"].texts()};
}

std::unique_ptr<Executor> make_executor(Session& session, RunObserver& observer) {
  if (session.options().slurm) return make_slurm_executor(session, observer);
  return std::make_unique<LocalExecutor>(session, observer, session.work().rehearsals());
}

}  // namespace pgo
