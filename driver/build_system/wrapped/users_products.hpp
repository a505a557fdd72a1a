// Files in the source that a build of the user's may have generated, perhaps with other options.
//
// They are made to look old, so that the build generates them again. The exceptions are a template that a rule only
// copies, such as a config.h, and that the user has edited since, and a file that came with the source because few
// machines have its generator.
#pragma once

#include "driver/build_system/source_copy.hpp"
#include "driver/tools/workspace.hpp"

namespace pgo {

class UsersProducts {
 public:
  UsersProducts(const SourceCopy& copy, const Workspace& workspace) : copy_(copy), workspace_(workspace) {}

  // Before a build.
  void backdate(Strings names);
  // After it, with what went wrong. Returns whether it met such a file, which no later build will then make again.
  bool protect_what_is_needed(const Findings& problems) const;

 private:
  Strings lost_edits() const;
  fs::path marker_of(const std::string& name) const;

  const SourceCopy& copy_;
  const Workspace& workspace_;
  std::set<std::string> backdated_;
};

}  // namespace pgo
