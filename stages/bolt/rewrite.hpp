// Lays out a tree's binaries anew with BOLT, in a mirror of the tree.
#pragma once

#include "driver/model/outputs.hpp"
#include "driver/tools/workspace.hpp"

namespace pgo {

// The outputs have a tree and the profile's fit. The tree has not been run yet.
// `excluded` are functions. The stages that made the tree and the profile are named for messages.
Outputs rewrite(const Tree& tree, const std::string& tree_stage, const Profile& profile,
                const std::string& profile_stage, const Strings& flags, const Strings& excluded,
                const Workspace& workspace);

}  // namespace pgo
