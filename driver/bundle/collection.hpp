// The user's files that go into a bundle.
#pragma once

#include "driver/engine/session.hpp"

namespace pgo {

struct Collection {
  // The paths that mean something else after unpacking.
  Strings moved;
  Json sources = Json::array();
  // In words, a line for each thing.
  Strings contents;
  Findings findings;
};

// `bundle` is the directory that becomes the archive. The `requested` files go in although they may be secret.
Collection collect_files(const Session& session, const Paths& requested, const fs::path& bundle);

}  // namespace pgo
