// Finds the levers that pay for one build, or takes them as given, and makes the tree that has them.
#pragma once

#include "stages/tune/arena.hpp"

namespace pgo {

struct TuneRequest {
  MakerInputs inputs;
  StartingPoint start;
  MeasureRequest timing;
  // For the rivals, and to see where the time goes.
  MeasureRequest first_look;
  TuningLimits limits = {};
  SearchPlan search = {};
  // Other builds. If one of them is faster than the start, there is no search.
  std::vector<NamedTree> rivals = {};
  // The levers that the search may try; without a value, all.
  std::optional<Strings> tried = {};
  // With these, there is no search.
  std::optional<Strings> pinned = {};
  // Where a choice is kept for later runs; empty for nowhere. It is read only if `may_reuse` is set.
  fs::path stored_choice = {};
  bool may_reuse = true;
  // What the starting build took, if that is known.
  double seconds_to_build = 0;
  // Changes whenever an interrupted search no longer holds.
  std::string identity = {};
};

Outputs tune(const TuneRequest& request, const Workspace& workspace);

}  // namespace pgo
