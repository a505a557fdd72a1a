// Getting a profile ready for a build, and seeing afterwards how well it fitted.
#pragma once

#include "driver/build_system/build_system.hpp"
#include "driver/formats/gcov.hpp"
#include "driver/profile/relocation.hpp"
#include "stages/build/build.hpp"

namespace pgo {

class ProfileInUse {
 public:
  // Writes the profile where the flags say that it is. Without `knows_all_commands`, sources are looked for on disk.
  ProfileInUse(const BuildRequest& request, const CompileCommands& commands, bool knows_all_commands,
               const Workspace& workspace, Findings& findings);

  // Has `build` compile again the files whose part of the profile has changed. Returns whether any part has.
  bool redo_what_changed(Build& build) const;
  // After a build with a GCC profile. Returns whether some files must be compiled again, and has told `build` which.
  bool adopt_call_ids(const CompileCommands& commands, Build& build);
  // The options with which a build from the profile's text gets the same code.
  const Strings& thresholds() const { return relocation_.thresholds; }
  // After the build. `outputs` gets the fit, and the tree its origin.
  void account(const CompileCommands& commands, Tree& tree, Outputs& outputs) const;

 private:
  void prepare_for_gcc(const Profile& profile, const Workspace& workspace);
  void write_parts_for_gcc();

  const BuildRequest& request_;
  GcovProfile gcc_counters_;
  std::optional<Profile> profile_;
  Relocation relocation_;
  ProfileParts parts_;
  // The counts of a GCC profile, without the excluded functions.
  std::optional<ProfileCounts> counts_;
};

}  // namespace pgo
