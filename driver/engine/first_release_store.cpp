#include "driver/engine/first_release_store.hpp"

namespace pgo {
namespace {

std::string build_identity(Session& session, const Stage& build) {
  auto settings = session.recipe_inputs_of(build).portable_settings_by_label();
  const auto targets = settings["the targets"].items();
  const auto configuration = settings["the configuration"].items();
  const auto flags = settings["the flags"].items();
  if (targets.empty() || !settings["the build system"].is_null()) return "";
  Json identity = Json::object({{"targets", targets.at(0)},
                                {"optimize", targets.at(1)},
                                {"lto", flags.at(2)},
                                {"flags", flags.at(0)},
                                {"link_flags", flags.at(1)},
                                {"emulator", configuration.at(3)}});
  for (const auto& [key, entries] : {std::pair{"defines", configuration.at(0)}, {"env", settings["the environment"]}}) {
    for (const auto& [name, value] : entries.text_members()) identity.member(key).set(name, value);
  }
  for (const auto& script : concatenated({configuration.at(1).texts(), {configuration.at(2).text()}})) {
    if (!script.empty()) identity.member("scripts").push(session.hashes().of(script));
  }
  return identity.dump();
}

std::string workload_identity(Session& session, const Stage& stage) {
  const Inputs inputs = session.recipe_inputs_of(stage);
  std::string cases;
  std::multiset<std::string> parts;
  const std::string files = inputs.portable_files(session.hashes());
  for (const auto line : split_lines(files)) parts.emplace(line.substr(0, line.find(' ')));
  for (const auto& [label, value] : inputs.portable_settings_by_label()) {
    if (label.starts_with("workload ")) cases = value.text();
    if (label.starts_with("param ")) parts.insert(hash_text(value.text()));
  }
  return cases + join({parts.begin(), parts.end()}, " ");
}

}  // namespace

// The old keys are spelled from what the stages declare today. Where that has more, they rightly do not match.
std::string first_release_identity(Session& session, const Stage& training) {
  const Graph& graph = session.graph();
  Json settings = session.recipe_inputs_of(training).portable_settings_by_label()["the stage's settings"];
  if (!session.recipe().json()["stages"][training.name()]["budget"].is_number()) settings.set("budget", 120.0);
  const std::string build = build_identity(session, graph.at(training.subjects().at(0)));
  std::string identity = fmt::format("{} {} {} {}", to_string(graph.offer_of(training).profile.value().kind),
                                     settings.dump(), build, workload_identity(session, training));
  for (const auto& name : graph.ancestors_of(training.name())) {
    if (graph.at(name).traits().writes_anywhere) identity += workload_identity(session, graph.at(name));
  }
  return identity;
}

std::string migrate_store_entry(const ProfileStore& store, const std::string& old_key, const std::string& key) {
  const fs::path old_entry = store.entry(old_key);
  // Release 0.1 left this mark on an entry that it had replaced.
  if (!is_file(old_entry) || is_file(old_entry.parent_path() / (old_key + ".retired"))) return key;
  std::error_code read_only;
  fs::rename(old_entry, store.entry(key), read_only);
  return read_only ? old_key : key;
}

}  // namespace pgo
