// Training a compiler or a linker on the commands of a real project.
//
// The project is configured in a tree of its own by the recipe's ordinary toolchain, so configure probes and code
// generators stay out of the profile. Only the replayed commands use the binary under test, and they write elsewhere.
#pragma once

#include "driver/workload/jobs.hpp"

namespace pgo {

struct ReplayStep {
  Strings arguments;   // without its output and its dependency file
  std::string output;  // as Ninja knows it
  fs::path directory;
  std::optional<Confinement> confinement = {};

  void apply_to(Job& job) const;
};

// The step of a line of `ninja -t commands`, if it is a compile (or, with `links`, a link) by one of the compilers.
std::optional<ReplayStep> parse_replay_line(std::string_view line, const Paths& compilers, bool links);
// Which of `count` commands to take. The first hundred of a build are all alike, so they are spread evenly.
std::vector<size_t> spread_selection(size_t count, std::string_view files, size_t limit);

std::vector<ReplayStep> prepare_replay(const Replay& replay, const Resolver& resolver, const Tree& tool_tree,
                                       const Workspace& workspace);

}  // namespace pgo
