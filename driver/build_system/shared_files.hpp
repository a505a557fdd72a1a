// The stages' copies of a large source share the files that builds leave alone, as hard links.
//
// A command that writes such a file in place writes it in every copy. So each copy lists the files that are its own,
// and which it therefore never shares. Before a command runs there, a change to any other file is undone.
#pragma once

#include "driver/build_system/source_copy.hpp"

namespace pgo {

// As `copy.update()`. A new copy links to the files of the one that was offered in `shared`, a work directory's cache.
bool update_with_shared_files(const SourceCopy& copy, const fs::path& shared);
// After a build, with what it has read of the user's files.
void offer_shared_files(const SourceCopy& copy, const Observations& reads, const fs::path& shared);

// Calls `work`, which runs commands in the copy. What they change becomes the copy's own. Returns false if that was
// shared, since the writer may then have been another stage.
bool guard_shared_files(const SourceCopy& copy, const std::function<void()>& work);
// Makes all files the copy's own. Returns whether any was shared.
bool stop_sharing_files(const SourceCopy& copy);

}  // namespace pgo
