// The git revisions that a run's result is labelled with. They are read at the end, when it is known whether the source
// changed during the run.
#pragma once

#include "driver/engine/session.hpp"

namespace pgo {

struct Revisions {
  std::vector<git::Revision> sources;
  // source-changed, for builds whose files are no longer as they read them.
  Findings findings;
};

// If `has_worked` is false, every stage was just found up to date, so the files are not checked again.
Revisions find_revisions(Session& session, bool has_worked);

}  // namespace pgo
