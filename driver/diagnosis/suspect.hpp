// From a stage that failed to the stage that made the faulty binaries, and the check that shows the fault.
#pragma once

#include "driver/diagnosis/trials.hpp"

namespace pgo {

struct Suspect {
  std::string stage;
  // A `test` stage without its "of" key. Null if the suspect fails by itself.
  Json check = {};
  // A stage before it that did not have the fault.
  std::string last_good = {};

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
