// What a stage hands to later stages, to its gates and to the reports.
#pragma once

#include "driver/model/measurement.hpp"
#include "driver/model/observations.hpp"
#include "driver/model/profile.hpp"
#include "driver/model/tree.hpp"
#include "driver/tools/runner.hpp"

namespace pgo {

struct Installation {
  fs::path prefix;
  fs::path archive = {};
  std::string chosen = {};  // the stage that was installed
  Paths packages = {};
};

struct Outputs {
  std::optional<Tree> tree = {};
  std::optional<Profile> profile = {};
  std::optional<Fit> fit = {};
  std::optional<Measurement> measurement = {};
  std::optional<Installation> installation = {};
  // More files that must stay as they are for the result to hold.
  Paths other_files = {};
  // What the work read, beyond the inputs that the stage declared.
  Observations reads = {};
  // Figures for the reports. Nothing may be decided by them: what a gate or a later stage needs has a type above.
  Json statistics = Json::object();
  Findings findings = {};

  Paths files() const;

  // The members "build", "profile", "metrics" and "details" of records and results, whose layout is released.
  Json to_json() const;
  // Throws JsonError if a figure is missing.
  static Outputs from_json(const Json& json);
};

// Brings some stages of the recipe up to date, as it is with a patch, and returns their outputs. They work below the
// calling stage's directory, and no gate judges them.
using RunChangedRecipe = std::function<std::vector<Outputs>(const Json& patch, const Strings& stages, Runner& runner)>;

// For a gate. A figure that is missing fails it, and never reads as zero.
template <typename Artifact>
const Artifact& require_figure(const std::optional<Artifact>& artifact, std::string_view what) {
  if (artifact) return *artifact;
  fail(codes::system_error, fmt::format("the stage's record lacks {}, so its gates cannot pass", what),
       "Run the stage afresh with --redo.");
}

// Why outputs must be brought up to date, although none of their inputs has changed.
struct PendingWork {
  std::string reason;
  // It compiles and links nothing, so it seldom changes a result. Rules that run in every build are such work.
  bool is_routine = false;
};

}  // namespace pgo
