// The tree that will be delivered, put together in private first.
#pragma once

#include "driver/model/tree.hpp"
#include "driver/tools/workspace.hpp"

namespace pgo {

class Staging {
 public:
  // `optimized` is a build directory, or its rewritten mirror.
  Staging(const Tree& optimized, const fs::path& prefix, const Workspace& workspace);

  // Runs the project's install rules, and then puts each rewritten binary in place of the one that they copied.
  Findings install(const Strings& components);
  // For a project whose rules install none of its optimized binaries.
  void copy_binaries();
  void strip();

  const fs::path& root() const { return root_; }
  // The binaries that are in the tree, each relative to its root.
  const std::vector<Binary>& binaries() const { return binaries_; }

 private:
  void replace(const fs::path& installed, const fs::path& rewritten);

  const Workspace& workspace_;
  Tree original_;
  const Tree& optimized_;
  fs::path prefix_;
  fs::path top_;
  fs::path root_;
  std::vector<Binary> binaries_;
};

}  // namespace pgo
