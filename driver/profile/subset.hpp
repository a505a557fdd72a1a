// A compiler's profile without some of its functions, which are then compiled as if there were no profile.
#pragma once

#include "driver/model/profile.hpp"
#include "driver/tools/workspace.hpp"

namespace pgo {

// Writes the new file and its counts into a directory of the workspace, unless they are there already.
// The findings are about names that the profile does not have.
Profile without_functions(const Profile& profile, const Strings& functions, const Workspace& workspace,
                          Findings& findings);

// The name of each function that a profile has anything on, whether it ran or not.
Strings functions_in(const Profile& profile, const Workspace& workspace);

}  // namespace pgo
