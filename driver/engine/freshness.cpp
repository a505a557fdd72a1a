#include "driver/engine/freshness.hpp"

namespace pgo {
namespace {

Inputs all_inputs(Session& session, const Stage& stage, const StageView& view) {
  Inputs inputs;
  stage.declare(view, inputs);
  inputs.setting("the stage's kind", stage.kind());
  // Results hold absolute paths, so a work directory that was moved or copied starts afresh.
  inputs.setting("the work directory", session.work().root());
  for (const auto& part : stage.tools())
    inputs.setting("the toolchain", view.toolchain->identity(part, session.hashes()));
  for (const auto& name : session.graph().inputs_of(stage)) {
    const bool is_out = !session.records().contains(name) && stage.can_do_without(name);
    const auto digest = inputs.watches_trees() ? &Record::digest_of_code : &Record::digest;
    inputs.setting("the result of " + name, is_out ? "" : std::invoke(digest, session.records().at(name)));
  }
  return inputs;
}

Strings changed_inputs(const Freshness& freshness, Session& session) {
  const Record& earlier = *freshness.earlier;
  Strings changed = freshness.key.changed_since(earlier.key);
  // The winner's times still hold when those that it has beaten are no longer built.
  if (freshness.inputs.watches_trees()) {
    for (const auto& loser : session.race().set_aside()) std::erase(changed, "the result of " + loser);
  }
  const std::set<std::string> written(earlier.written.begin(), earlier.written.end());
  std::erase_if(changed, [&](const std::string& label) { return written.contains(label); });
  for (const auto& [file, edit] : earlier.rewritten) {
    if (session.rewritten_files().last_edit_of(file) != edit) add_once(changed, file);
  }
  return changed.empty() ? earlier.outputs.reads.changed(session.hashes()) : changed;
}

}  // namespace

Freshness check_freshness(Session& session, const Stage& stage, const StageView& view) {
  FileHashes& hashes = session.hashes();
  Freshness result;
  result.inputs = all_inputs(session, stage, view);
  result.key = result.inputs.cache_key(hashes);
  result.earlier = Record::load(session.work().record(stage.name()));
  if (!result.earlier) {
    // It may have been stopped, have failed, or have been left out of the race.
    result.reason = is_folder(view.directory / "logs") ? "the last run left no result" : "first run";
    return result;
  }
  const Record& earlier = *result.earlier;
  for (const auto& [file, hash] : earlier.file_hashes) {
    if (hashes.of(file) != hash) result.damaged.emplace_back(file);
  }

  if (has(session.options().redo, stage.name())) {
    result.reason = "--redo";
  } else if (const Strings changed = changed_inputs(result, session); !changed.empty()) {
    result.reason = describe_changes(changed);
  } else if (!result.damaged.empty()) {
    result.reason = fmt::format("{} was changed or removed", result.damaged[0].filename().string());
  } else if (stage.traits().measures_time && has_error(stage.judge(earlier.outputs))) {
    result.reason = "it failed a gate last time";
  } else if (const auto pending = stage.outdated(view, earlier.outputs)) {
    result.reason = pending->reason;
    result.pending = pending;
  }
  return result;
}

}  // namespace pgo
