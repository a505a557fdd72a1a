// Reads what caches/live-counters.c notes about the processes that count into a directory.
#pragma once

#include <sys/types.h>

#include <set>

#include "driver/util/files.hpp"

namespace pgo {

// False for the files with these notes, and for a profile whose process was killed before it had set the file up.
bool holds_counts(const fs::path& file);

// Has processes count their indirect calls in a file too. Only the driver can add that file to a profile, so a replay
// of the commands does without.
void ask_for_live_calls(const fs::path& directory);
void add_live_calls(const fs::path& file);

struct LiveEvents {
  // A process died while it wrote its value profiles, as under a strict seccomp filter.
  bool died_at_exit = false;
  bool had_threads = false;
  bool forked = false;
};

LiveEvents live_events_in(const Paths& directories);

// The processes that mapped their counters, each by the pid that it has in its own namespace. Forks are not listed.
std::set<pid_t> counting_processes(const fs::path& directory);

}  // namespace pgo
