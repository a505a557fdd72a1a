// Lays out a tree's binaries anew with BOLT, in a mirror of the tree.
#pragma once

#include "driver/model/outputs.hpp"
#include "driver/tools/workspace.hpp"

namespace pgo {

struct RewriteRequest {
  Tree tree;
  Profile profile;
  Strings flags;
  Strings excluded = {};  // functions
  // The stages that made the tree and the profile, for messages.
  std::string tree_stage;
  std::string profile_stage;
};

// The outputs have a tree and the profile's fit. The tree has not been run yet.

Outputs rewrite(const RewriteRequest& request, const Workspace& workspace);

}  // namespace pgo
