// The keys under which trainings are kept in the profile store.
//
// A key says how a profile was trained, and nothing of the source: whether the profile still fits the code is for the
// stage that uses it to measure.
#pragma once

#include "driver/engine/session.hpp"

namespace pgo {

// From the portable inputs of the training and of all that it was made from.
std::string store_key(Session& session, const Stage& training);
// A hash of the files among those inputs. Where a command stage may write them, they are not part of the key, which
// must be known before any stage has run. They are compared when the training's turn comes.
std::string input_files_hash(Session& session, const Stage& training);
// For any text that tells one training from another.
std::string key_for_identity(Session& session, const Stage& training, const std::string& identity);

}  // namespace pgo
