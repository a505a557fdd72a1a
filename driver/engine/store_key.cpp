#include "driver/engine/store_key.hpp"

#include <algorithm>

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

}  // namespace

std::string key_for_identity(Session& session, const Stage& training, const std::string& identity) {
  // A toolchain that a stage builds has no version yet, and that stage is among the contributors.
  const Toolchain* toolchain = session.toolchains().of(training, {});
  const int release = toolchain == nullptr || session.toolchains().is_built(training) ? 0 : toolchain->major();
  return training.name() + "-" +
         hash_text(fmt::format("{} {}", release, without_local_paths(session, identity))).substr(0, 16);
}

std::string store_key(Session& session, const Stage& training) {
  const auto stages = contributors_to(session.graph(), training);
  std::string identity;
  for (const Stage* stage : stages) identity += session.recipe_inputs_of(*stage).portable_settings();
  if (std::ranges::none_of(stages, [](const Stage* stage) { return stage->traits().writes_anywhere; }))
    identity += input_files_hash(session, training);
  return key_for_identity(session, training, identity);
}

std::string input_files_hash(Session& session, const Stage& training) {
  std::string files;
  for (const Stage* stage : contributors_to(session.graph(), training))
    files += session.recipe_inputs_of(*stage).portable_files(session.hashes());
  return hash_text(files);
}

}  // namespace pgo
