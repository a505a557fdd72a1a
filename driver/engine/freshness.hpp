// Whether a stage must run again, and why.
#pragma once

#include "driver/engine/session.hpp"

namespace pgo {

struct Freshness {
  Inputs inputs;
  CacheKey key;
  std::optional<Record> earlier;
  // Why the stage must run, if it must.
  std::optional<std::string> reason;
  // It must run only because it cannot tell beforehand whether there is work to do.
  bool inputs_unchanged = false;
  // The work that is left is routine, as `PendingWork` means it.
  bool is_routine = false;
  // Outputs that are no longer what the stage made.
  Paths damaged;
};

// The view must hold all the stage's inputs.
Freshness check_freshness(Session& session, const Stage& stage, const StageView& view);

}  // namespace pgo
