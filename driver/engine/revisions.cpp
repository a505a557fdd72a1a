#include "driver/engine/revisions.hpp"

namespace pgo {

Revisions find_revisions(Session& session, bool has_worked) {
  std::set<fs::path> directories;
  std::set<fs::path> used;
  std::set<std::string> changed;
  Strings outdated;
  for (const Stage* stage : session.graph().stages()) {
    if (!stage->traits().incremental) continue;
    const Inputs inputs = session.recipe_inputs_of(*stage);
    directories.insert(inputs.projects().begin(), inputs.projects().end());
    const auto record = session.records().find(stage->name());
    if (record == session.records().end()) continue;
    for (const auto& [file, hash] : record->second.outputs.reads.files()) {
      used.insert(file);
      if (!has_worked || session.hashes().of(file) == hash) continue;
      changed.insert(file);
      add_once(outdated, stage->name());
    }
  }

  Revisions result;
  for (const auto& directory : directories) {
    git::Revision& revision = result.sources.emplace_back(git::describe(directory, used));
    // If files changed during the run, the builds match no single revision.
    revision.modified = revision.modified || !changed.empty();
  }
  if (changed.empty()) return result;
  result.findings = {warning(codes::source_changed,
                             fmt::format("{} during the run, after {} had been built",
                                         describe_changes({changed.begin(), changed.end()}), join_some(outdated)),
                             "The stages may not all be of the same source. Run again: only what the change reaches "
                             "is redone.")};
  return result;
}

}  // namespace pgo
