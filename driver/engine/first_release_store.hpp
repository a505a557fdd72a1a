// Finds the entries that the first release put into a profile store, whose keys were made in another way.
#pragma once

#include "driver/engine/session.hpp"

namespace pgo {

// Moves the training's entry, if there is one, to today's `key`. Returns the key under which it now lies.
std::string migrate_store_entry(Session& session, const Stage& training, const std::string& key);

}  // namespace pgo
