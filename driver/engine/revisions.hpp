// The revisions that a run's result is labelled with. They are taken at the end, when it is known whether the source
// stood still.
#pragma once

#include "driver/engine/session.hpp"

namespace pgo {

struct Revisions {
  std::vector<git::Revision> sources;
  // source-changed, for builds whose files are no longer as they read them.
  Findings findings;
};

// Unless some stage `has_worked`, all were found up to date a moment ago, and are not checked again.
Revisions find_revisions(Session& session, bool has_worked);

}  // namespace pgo
