#include "driver/engine/reuse.hpp"

#include <algorithm>
#include <ranges>

#include "driver/engine/first_release_store.hpp"

namespace pgo {
namespace {

void add_directories(const Json& value, std::set<std::string>& directories) {
  if (value.origin().source) directories.insert(value.origin().source->directory);
  for (const auto& item : value.items()) add_directories(item, directories);
}

// The text without the directories that differ from one checkout to the next.
std::string without_local_paths(const Session& session, std::string text) {
  std::set<std::string> directories{session.work().root(), session.graph().project_source(), fs::current_path()};
  add_directories(session.recipe().json(), directories);
  for (const auto& [name, param] : session.recipe().params()) {
    if (param.value && !param.default_at && is_folder(*param.value))
      directories.insert(resolve(fs::current_path(), *param.value));
  }
  directories.erase("/");
  // Backwards, so that a directory goes before its parent.
  for (auto directory = directories.rbegin(); directory != directories.rend(); ++directory)
    text = replace_all(text, *directory, "${dir}");
  return text;
}

// The training, the stages whose artifacts went into it, and the stages before it that may have written its inputs.
std::vector<const Stage*> contributors_to(const Graph& graph, const Stage& training) {
  Strings names{training.name()};
  for (const auto& name : graph.ancestors_of(training.name())) {
    if (graph.at(name).traits().writes_anywhere) names.push_back(name);
  }
  std::vector<const Stage*> stages;
  for (size_t i = 0; i < names.size(); ++i) {
    stages.push_back(&graph.at(names[i]));
    for (const auto& input : graph.inputs_of(*stages.back())) add_once(names, input);
  }
  return stages;
}

// For any text that tells one training from another.
std::string key_for_identity(Session& session, const Stage& training, const std::string& identity) {
  // A toolchain that a stage builds has no version yet, and that stage is among the contributors.
  const Toolchain* toolchain = session.toolchains().of(training, {});
  const int release = toolchain == nullptr || session.toolchains().is_built(training) ? 0 : toolchain->major();
  return training.name() + "-" +
         hash_text(fmt::format("{} {}", release, without_local_paths(session, identity))).substr(0, 16);
}

// A hash of the files among the contributors' portable inputs. Where a command stage may write them, they are not part
// of the key, which must be known before any stage has run. They are compared when the training's turn comes.
std::string input_files_hash(Session& session, const Stage& training) {
  std::string files;
  for (const Stage* stage : contributors_to(session.graph(), training))
    files += session.recipe_inputs_of(*stage).portable_files(session.hashes());
  return hash_text(files);
}

// A key says how a profile was trained, and nothing of the source: whether the profile still fits the code is for the
// stage that uses it to measure.
std::string store_key(Session& session, const Stage& training) {
  const auto stages = contributors_to(session.graph(), training);
  std::string identity;
  for (const Stage* stage : stages) identity += session.recipe_inputs_of(*stage).portable_settings();
  if (std::ranges::none_of(stages, [](const Stage* stage) { return stage->traits().writes_anywhere; }))
    identity += input_files_hash(session, training);
  return key_for_identity(session, training, identity);
}

}  // namespace

Reuse::Reuse(Session& session, Progress& progress)
    : session_(session), progress_(progress), store_(session.options().profile_store) {
  if (session.options().profile_store.empty()) return;
  unpacked_ = std::make_unique<TemporaryDirectory>();
  // Not only the selected ones: with --until, a later training may still make an earlier build needless.
  for (const Stage* stage : session.graph().stages()) {
    if (stage->traits().storable && !session.race().reason_to_skip(*stage)) look_up(*stage);
  }
  prune();
}

void Reuse::look_up(const Stage& stage) {
  const Options& options = session_.options();
  const std::string& key = keys_[stage.name()] = options.profiles_pinned ? stage.name() : store_key(session_, stage);
  const auto is_redone = [&](const std::string& name) { return has(options.redo, name); };
  if (is_redone(stage.name()) || std::ranges::any_of(stage.subjects(), is_redone)) return;

  std::string entry = key;
  if (!options.profiles_pinned && !is_file(store_.entry(key)))
    entry =
        migrate_store_entry(store_, key_for_identity(session_, stage, first_release_identity(session_, stage)), key);
  if (auto stored = store_.get(entry, unpacked_->path() / stage.name()))
    hits_[stage.name()] = std::move(*stored);
  else
    progress_.note(fmt::format("{}: the store has no profile for this training yet", stage.name()));
}

void Reuse::follow_changed_keys() {
  if (session_.options().profiles_pinned) return;
  for (const auto& [name, key] : std::map(keys_)) {
    if (store_key(session_, session_.graph().at(name)) == key) continue;
    hits_.erase(name);
    look_up(session_.graph().at(name));
  }
  prune();
}

// A second-round profile describes code that was compiled with one particular first-round profile. Two runs that share
// a store can leave entries that do not belong together.
void Reuse::drop_hits_without_their_parents() {
  const Graph& graph = session_.graph();
  for (const Stage* stage : graph.stages()) {
    if (!is_hit(*stage)) continue;
    const std::string parent = hits_.at(stage->name()).profile.parent;
    const auto ancestors = graph.ancestors_of(stage->name());
    const auto is_stored_kind = [&](const std::string& name) { return name != stage->name() && keys_.contains(name); };
    const auto is_the_parent = [&](const std::string& name) {
      return hits_.contains(name) && hits_.at(name).profile.largest_file.filename() == parent;
    };
    // An imported parent is part of the key instead.
    if (!parent.empty() && std::ranges::any_of(ancestors, is_stored_kind) &&
        std::ranges::none_of(ancestors, is_the_parent))
      hits_.erase(stage->name());
  }
}

// Backwards through the graph. A stage is pruned if it only produces, some stage reads what it produces, and none of
// its readers will run. Waiting for a stage never prunes it, and a stage that will run keeps all that it waits for.
void Reuse::prune() {
  drop_hits_without_their_parents();
  const Graph& graph = session_.graph();
  std::set<std::string> has_reader;
  std::set<std::string> needed;
  pruned_.clear();
  for (const Stage* stage : graph.stages() | std::views::reverse) {
    for (const auto& name : graph.inputs_of(*stage)) has_reader.insert(name);
    if (is_hit(*stage)) continue;
    if (stage->traits().only_produces && has_reader.contains(stage->name()) && !needed.contains(stage->name()))
      pruned_.insert(stage->name());
    if (is_pruned(*stage)) continue;
    for (const auto& name : graph.prerequisites_of(*stage)) needed.insert(name);
  }
}

Record Reuse::restore(const Stage& stage) {
  const StoredProfile& stored = hits_.at(stage.name());
  const fs::path directory = session_.work().stage(stage.name());
  const auto is_in_place = [&](const fs::path& file) {
    return session_.hashes().of(directory / file.filename()) == hash_file(file);
  };
  // A training that ran in this very directory keeps its own record, and so stays up to date.
  const bool is_own =
      is_file(session_.work().record(stage.name())) && std::ranges::all_of(stored.profile.all_files(), is_in_place);
  if (!is_own) {
    fresh_directory(directory);
    for (const auto& file : stored.profile.all_files())
      fs::copy_file(file, directory / file.filename(), fs::copy_options::skip_existing);
  }
  Record record = stored.to_record(directory);
  if (!is_own) record.save(session_.work().record(stage.name()));
  record.commands = {fmt::format("# take {} from the profile store", record.outputs.profile->largest_file.string())};
  record.outputs.statistics.set("reused", true);
  return record;
}

Findings Reuse::store(const Stage& stage) {
  if (!keys_.contains(stage.name()) || session_.options().profiles_pinned) return {};
  if (is_hit(stage) && !hits_.at(stage.name()).input_files.empty()) return {};
  Findings problems = findings_of([&] {
    StoredProfile stored =
        is_hit(stage) ? hits_.at(stage.name()) : StoredProfile::of(session_.records().at(stage.name()));
    stored.input_files = input_files_.at(stage.name());
    store_.put(keys_.at(stage.name()), stored);
    progress_.note(
        fmt::format("{}: stored the profile in {}", stage.name(), session_.options().profile_store.string()));
  });
  // A store may be read-only for a run that only takes from it.
  if (is_hit(stage)) return {};
  for (auto& problem : problems) problem.severity = Severity::warning;
  return problems;
}

void Reuse::invalidate(const std::string& training, std::string_view why) {
  progress_.note(fmt::format("{}: training again, as {}", training, why));
  hits_.erase(training);
  prune();
}

bool Reuse::invalidate_if_inputs_differ(const Stage& training) {
  if (!keys_.contains(training.name()) || session_.options().profiles_pinned) return false;
  const std::string& now = input_files_[training.name()] = input_files_hash(session_, training);
  if (!is_hit(training)) return false;
  if (const std::string& then = hits_.at(training.name()).input_files; then.empty() || then == now) return false;
  invalidate(training.name(), "its input files are not those of the stored profile");
  return true;
}

bool Reuse::invalidate_if_stale(const Stage& consumer, const Findings& findings) {
  const auto stale = std::ranges::find(findings, codes::stale_profile.name, &Finding::code);
  if (stale == findings.end() || session_.options().profiles_pinned) return false;
  for (const auto& input : session_.graph().inputs_of(consumer)) {
    if (!hits_.contains(input)) continue;
    invalidate(input, "the stored profile is stale: " + stale->message);
    return true;
  }
  return false;
}

}  // namespace pgo
