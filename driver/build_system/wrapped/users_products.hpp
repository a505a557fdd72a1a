// Files in the source that a build of the user's may have generated, perhaps with other options.
//
// They are made to look old, so that the build generates them again. The exception is a template that a rule only
// copies, such as a config.h, and that the user has edited since.
#pragma once

#include "driver/build_system/source_copy.hpp"
#include "driver/tools/workspace.hpp"

namespace pgo {

class UsersProducts {
 public:
  UsersProducts(const SourceCopy& copy, const Workspace& workspace) : copy_(copy), workspace_(workspace) {}

  // Before a build.
  void backdate();
  // After it, also if it failed. If it has replaced an edited template, no later build of any stage will.
  bool protect_lost_edits() const;

 private:
  fs::path marker_of(const std::string& name) const;

  const SourceCopy& copy_;
  const Workspace& workspace_;
  std::set<std::string> backdated_;
};

}  // namespace pgo
