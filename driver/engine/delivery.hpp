// Putting files into a directory that may hold other people's. A list kept there says which files are the driver's,
// by content, so that it never replaces or deletes anything else: not even its own file once somebody has edited it.
#pragma once

#include "driver/findings/finding.hpp"

namespace pgo {

// Moves the tree `from` into `to`, and removes what the same `owner` delivered earlier and no longer does.
// Returns the regular files delivered. Throws foreign-file before it changes anything.
Paths deliver(const fs::path& from, const fs::path& to, const std::string& owner);

// Copies to `backup` the driver's own files that such a delivery would replace or remove. Delivering `backup` then
// undoes it. False if there are none.
bool back_up_delivery(const fs::path& from, const fs::path& to, const std::string& owner, const fs::path& backup);

// Removes all that was delivered to a directory. False if nothing ever was.
bool withdraw_deliveries(const fs::path& directory);

}  // namespace pgo
