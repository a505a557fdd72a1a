// The tree that will be delivered, put together in private first.
#pragma once

#include "driver/model/tree.hpp"
#include "driver/tools/workspace.hpp"

namespace pgo {

struct StagedTree {
  fs::path top;   // stands for the file system's root
  fs::path root;  // the prefix, below that
  // The build's binaries that are in the tree, each relative to `root`.
  std::vector<Binary> binaries = {};
  // The installed files that are no longer as the project's rules left them, relative to `root`.
  std::set<fs::path> changed = {};

  // About what the rules were kept from doing.
  Findings findings = {};

  // The regular files, without links to them.
  Paths files() const;
  // The programs and shared libraries among them.
  Paths linked_files() const;
};

// Runs the project's install rules in `top`, and puts each rewritten binary in place of the one that they copied.
// If the rules install none of the optimized binaries, those are copied. No components means all. Unless all of
// `top` is to be delivered, rules that insist on a prefix of their own have their files moved into this one.
StagedTree stage_install(const Tree& tree, const fs::path& prefix, const Strings& components, const fs::path& top,
                         bool delivers_top, const Workspace& workspace);

}  // namespace pgo
