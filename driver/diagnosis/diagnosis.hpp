// Finds out by experiment why a stage failed. docs/broken-builds.md says how.
#pragma once

#include "driver/diagnosis/culprit.hpp"
#include "driver/engine/session.hpp"
#include "driver/util/progress.hpp"

namespace pgo {

enum class Depth : uint8_t {
  change,  // which of the driver's changes is at fault, within a time budget
  cure,    // and the narrowest cure
  report,  // and the pass, and a reproducer
};

struct Diagnosis {
  // The error, with its cause, its cure and new advice.
  Finding error;
  std::optional<Culprit> culprit = {};
  size_t trials = 0;
  std::optional<fs::path> reproducer = {};
};

// The session holds the records of the stages that finished, and its work directory is locked.
// `budget` is in seconds, and holds for Depth::change alone.
Diagnosis diagnose(Session& run, const Finding& error, Depth depth, double budget, Progress& progress);

}  // namespace pgo
