#include "driver/engine/reuse.hpp"

#include <algorithm>

namespace pgo {

const Stage* parent_training(const Stage& training) {
  return training.upstream() == nullptr ? nullptr : training.upstream()->upstream();
}

Reuse::Reuse(Session& session, Progress& progress)
    : session_(session), progress_(progress), store_(session.options().profile_store) {
  if (session.options().profile_store.empty()) return;
  unpacked_ = std::make_unique<TemporaryDirectory>();
  // Not only the selected ones: with --until, a later training may still make an earlier build needless.
  for (const Stage* stage : session.graph().stages()) {
    if (stage->offers().profile && stage->offers().workload != nullptr) look_up(*stage);
  }
  settle();
}

void Reuse::look_up(const Stage& stage) {
  std::string& key = keys_[stage.name()] = stage.name();
  if (!session_.options().profiles_pinned) {
    Runner unused({}, progress_, 1);
    const Toolchain* toolchain = session_.toolchains().of(stage, session_.records());
    const Context context = session_.context_for(stage, unused, toolchain);
    std::string identity = stage.lasting_identity(context);
    // What such a stage writes may be the training's input, and is not there yet.
    for (const auto& name : session_.graph().ancestors_of(stage.name())) {
      const Stage& earlier = session_.graph().at(name);
      if (earlier.offers().writes_anywhere) identity += earlier.lasting_identity(context);
    }
    const int release = toolchain == nullptr ? 0 : toolchain->major();
    key += "-" + hash_text(fmt::format("{} {}", release, context.portable(identity))).substr(0, 16);
  }
  if (has(session_.options().redo, stage.name()) || has(session_.options().redo, stage.upstream()->name())) return;
  if (auto stored = store_.get(key, unpacked_->path() / stage.name()))
    found_[stage.name()] = std::move(*stored);
  else
    progress_.note(fmt::format("{}: no sound profile is stored for this training yet", stage.name()));
}

void Reuse::settle() {
  const std::vector<Stage*>& stages = session_.graph().stages();
  for (const Stage* stage : stages) {
    const Stage* parent = stands_in_for(*stage) ? parent_training(*stage) : nullptr;
    if (parent == nullptr || !keys_.contains(parent->name())) continue;
    if (!stands_in_for(*parent) || found_[parent->name()].record.profile.filename() != found_[stage->name()].parent)
      found_.erase(stage->name());
  }
  std::map<std::string, bool> wanted;  // for each stage that another names
  needless_.clear();
  for (auto stage = stages.rbegin(); stage != stages.rend(); ++stage) {
    const std::string& name = (*stage)->name();
    if (wanted.contains(name) && !wanted[name] && !stands_in_for(**stage)) needless_.insert(name);
    for (const auto& earlier : session_.graph().prerequisites(**stage))
      wanted[earlier] |= !makes_needless(**stage) && !stands_in_for(**stage);
  }
}

Record Reuse::restore(const Stage& stage) {
  const Record& stored = found_.at(stage.name()).record;
  const fs::path directory = session_.work().stage(stage.name());
  Record record = relocated(stored, directory);
  const auto is_in_place = [&](const auto& entry) { return session_.hashes().of(entry.first) == entry.second; };
  // A training that ran in this very directory keeps its own record, and so stays up to date.
  if (!is_file(session_.work().record(stage.name())) || !std::ranges::all_of(record.file_hashes, is_in_place)) {
    fresh_directory(directory);
    for (const auto& [file, hash] : stored.file_hashes) fs::copy_file(file, directory / fs::path(file).filename());
    record.save(session_.work().record(stage.name()));
  }
  record.commands = {fmt::format("# take {} from the profile store", record.profile.string())};
  record.metrics.set("reused", true);
  return record;
}

Findings Reuse::keep(const Stage& stage, const Record& record) {
  if (!keys_.contains(stage.name()) || stands_in_for(stage) || session_.options().profiles_pinned) return {};
  const Stage* parent = parent_training(stage);
  Findings problems = findings_of([&] {
    store_.put(keys_.at(stage.name()),
               {record, parent == nullptr ? "" : session_.records().at(parent->name()).profile.filename()});
    progress_.note(
        fmt::format("{}: stored the profile in {}", stage.name(), session_.options().profile_store.string()));
  });
  for (auto& problem : problems) problem.severity = Severity::warning;
  return problems;
}

bool Reuse::gives_up(const Stage& consumer, const Findings& findings) {
  const auto stale = std::ranges::find(findings, codes::stale_profile.name, &Finding::code);
  if (stale == findings.end() || session_.options().profiles_pinned) return false;
  for (const auto& reference : session_.graph().references(consumer)) {
    if (reference.wants != Reference::Wants::profile || found_.erase(reference.stage) == 0) continue;
    progress_.note(
        fmt::format("{}: training again, as the stored profile is stale: {}", reference.stage, stale->message));
    settle();
    return true;
  }
  return false;
}

}  // namespace pgo
