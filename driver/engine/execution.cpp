#include "driver/engine/execution.hpp"

#include "driver/util/clock.hpp"

namespace pgo {

Record execute_stage(Session& session, const Stage& stage, const Context& context, const Freshness& freshness) {
  throw_if_error(stage.check_machine());
  const Stopwatch clock;
  const fs::path record_file = session.work().record(stage.name());
  fs::remove(record_file);
  if (!stage.is_incremental() || has(session.options().redo, stage.name())) remove_tree(context.directory);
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

}  // namespace pgo
