// Finds the entries that the first release put into a profile store, whose keys were made in another way.
#pragma once

#include "driver/engine/profile_store.hpp"
#include "driver/engine/session.hpp"

namespace pgo {

// The text from which that release made the training's key.
std::string first_release_identity(Session& session, const Stage& training);
// Moves the entry, if there is one, to today's `key`. Returns the key under which it now lies.
std::string migrate_store_entry(const ProfileStore& store, const std::string& old_key, const std::string& key);

}  // namespace pgo
