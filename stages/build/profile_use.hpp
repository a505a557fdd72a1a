// Getting a profile ready for a build, and seeing afterwards how well it fitted.
#pragma once

#include "driver/profile/relocation.hpp"
#include "stages/build/build.hpp"

namespace pgo {

class ProfileInUse {
 public:
  // Writes the profile where the flags say that it is. Without `knows_all_commands`, sources are looked for on disk.
  ProfileInUse(const BuildRequest& request, const std::vector<cmake::CompileCommand>& commands, bool knows_all_commands,
               const Workspace& workspace, Findings& findings);

  // The file held other counts before, so what was compiled with it is out of date.
  bool has_replaced_its_file() const { return relocation_.replaced_output; }
  // After the build. `outputs` gets the fit, and the tree its origin.
  void account(const std::vector<cmake::CompileCommand>& commands, Tree& tree, Outputs& outputs) const;

 private:
  void prepare_for_gcc(const Profile& profile, const Workspace& workspace);

  const BuildRequest& request_;
  std::optional<Profile> profile_;
  Relocation relocation_;
  // The counts of a GCC profile, without the excluded functions.
  std::optional<ProfileCounts> counts_;
};

}  // namespace pgo
