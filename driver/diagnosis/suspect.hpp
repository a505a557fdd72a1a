// From a stage that failed to the stage that made the faulty binaries, and the check that shows the fault.
#pragma once

#include "driver/diagnosis/trials.hpp"
#include "driver/project/project_model.hpp"

namespace pgo {

// The commands that compile each file, by the name that "exclude" has for it.
using BuildFiles = std::map<std::string, CompileCommands>;

struct Suspect {
  Session& run;
  Trials& trials;
  std::string stage;
  // A `test` stage without its "of" key. Null if the suspect fails by itself.
  Json check = {};
  // A stage before it that did not have the fault.
  std::string last_good = {};

  const Stage& definition() const { return run.graph().at(stage); }
  const Json& keys() const { return run.recipe().json()["stages"][stage]; }
  const Toolchain* toolchain() const { return run.toolchains().of(definition(), run.records()); }
  // Of a build in the run's or the trials' directory, also if it did not finish.
  BuildFiles files_in(const WorkDir& work) const;
  // The tree that a bolt stage, or a training for BOLT, starts from.
  const Tree& input_of_bolt() const;
  // The profile that a build or a bolt stage uses; null if there is none.
  const Profile* profile() const;

  // The patch that sets one of its keys.
  Json setting(const std::string& key, const Json& value) const {
    return stage_patch(stage, Json::object({{key, value}}));
  }
  // The patch that adds `names` to one list of its "exclude".
  Json excluding(const std::string& list, const Strings& names) const;
  // Makes the suspect anew with the patch, and checks it.
  Trial trial(std::string label, const Json& patch) const;
};

// A name that no recipe is likely to have.
inline constexpr const char* check_stage = "trial-check";

// Whether experiments could say anything about this error. It costs nothing to ask.
bool is_open_to_trials(const Session& run, const Finding& error);

// A build with no LTO, no profile and no counters.
bool is_plain_build(const Session& run, const std::string& stage);

// Builds nothing. The check is tried up to `rounds` times on each candidate; nothing if it always passes.
std::optional<Suspect> find_suspect(Session& run, const Finding& error, size_t rounds, Trials& trials);

}  // namespace pgo
