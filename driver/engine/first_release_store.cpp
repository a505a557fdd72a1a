#include "driver/engine/first_release_store.hpp"

#include "driver/engine/profile_store.hpp"
#include "driver/engine/store_key.hpp"

namespace pgo {
namespace {

// The old keys are spelled from what the stages declare today. Where that has more, they rightly do not match.
class OldKey {
 public:
  OldKey(Session& session, const Stage& stage)
      : session_(session), stage_(stage), inputs_(session.recipe_inputs_of(stage)) {}

  std::string of_training(const std::string& build) const {
    Json settings = setting("the stage's settings");
    if (!session_.recipe().json()["stages"][stage_.name()]["budget"].is_number()) settings.set("budget", 120.0);
    return fmt::format("{} {} {} {}", to_string(session_.graph().offer_of(stage_).profile.value().kind),
                       settings.dump(), build, of_workload());
  }

  std::string of_build() const {
    const auto targets = setting("the targets").items();
    const auto configuration = setting("the configuration").items();
    const auto flags = setting("the flags").items();
    if (targets.empty() || !setting("the build system").is_null()) return "";
    Json identity = Json::object({{"targets", targets.at(0)},
                                  {"optimize", targets.at(1)},
                                  {"lto", flags.at(2)},
                                  {"flags", flags.at(0)},
                                  {"link_flags", flags.at(1)},
                                  {"emulator", configuration.at(3)}});
    for (const auto& [key, entries] :
         {std::pair{"defines", configuration.at(0)}, {"env", setting("the environment")}}) {
      for (const auto& [name, value] : entries.text_members()) identity.member(key).set(name, value);
    }
    for (const auto& script : concatenated({configuration.at(1).texts(), {configuration.at(2).text()}})) {
      if (!script.empty()) identity.member("scripts").push(session_.hashes().of(script));
    }
    return identity.dump();
  }

  std::string of_workload() const {
    std::string cases;
    std::multiset<std::string> parts;
    const std::string files = inputs_.portable_files(session_.hashes());
    for (const auto line : split_lines(files)) parts.emplace(line.substr(0, line.find(' ')));
    for (const auto& [label, value] : settings()) {
      if (label.starts_with("workload ")) cases = value.text();
      if (label.starts_with("param ")) parts.insert(hash_text(value.text()));
    }
    return cases + join({parts.begin(), parts.end()}, " ");
  }

 private:
  std::map<std::string, Json> settings() const {
    std::map<std::string, Json> by_label;
    const std::string text = inputs_.portable_settings();
    for (const auto line : split_lines(text))
      by_label.try_emplace(std::string(line.substr(0, line.find(": "))),
                           parse_json(std::string(between(line, ": ", "\n"))).value);
    return by_label;
  }

  Json setting(const std::string& label) const { return settings()[label]; }

  Session& session_;
  const Stage& stage_;
  Inputs inputs_;
};

}  // namespace

std::string migrate_store_entry(Session& session, const Stage& training, const std::string& key) {
  const Graph& graph = session.graph();
  std::string identity =
      OldKey(session, training).of_training(OldKey(session, graph.at(training.subjects().at(0))).of_build());
  for (const auto& name : graph.ancestors_of(training.name())) {
    if (graph.at(name).traits().writes_anywhere) identity += OldKey(session, graph.at(name)).of_workload();
  }
  const ProfileStore store(session.options().profile_store);
  const std::string old_key = key_for_identity(session, training, identity);
  const fs::path old_entry = store.entry(old_key);
  // Release 0.1 left this mark on an entry that it had replaced.
  if (!is_file(old_entry) || is_file(old_entry.parent_path() / (old_key + ".retired"))) return key;
  std::error_code read_only;
  fs::rename(old_entry, store.entry(key), read_only);
  return read_only ? old_key : key;
}

}  // namespace pgo
