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
  // Set if it must run although its inputs are as they were. There is then an earlier record.
  std::optional<PendingWork> pending;
  // Outputs that are no longer what the stage made.
  Paths damaged;
};

// The view must hold all the stage's inputs.
Freshness check_freshness(Session& session, const Stage& stage, const StageView& view);

}  // namespace pgo
