// One build of a project: configure it, prove the flags, compile, and open what came out.
#pragma once

#include "driver/build_system/build_spec.hpp"
#include "driver/model/outputs.hpp"
#include "driver/tools/workspace.hpp"

namespace pgo {

struct BuildRequest {
  BuildSpec spec;
  // If the profile holds source paths, `spec.code` names the copy that is rewritten for this build's paths.
  std::optional<Profile> profile = {};
  // The profile was made elsewhere, so it is worth checking before the build that it is of this program.
  bool doubts_profile = false;
  // What other builds of the same targets must provide. It is checked here, since they may run hours later.
  std::vector<Requirements> required_of_peers = {};
  std::string stage = {};
};

// Goes on from what an earlier call left in the workspace. The outputs have a tree, and with a profile, its fit.
Outputs build(BuildRequest request, const Workspace& workspace);

std::optional<PendingWork> pending_work(const Tree& tree);
// Does only the pending work, if that is routine. Returns whether all is as it was; if not, `build` must follow.
bool do_routine_work(BuildRequest request, const Workspace& workspace, const Outputs& earlier);

}  // namespace pgo
