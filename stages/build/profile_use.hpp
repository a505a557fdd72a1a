// Getting a profile ready for a build, and seeing afterwards how well it fitted.
#pragma once

#include "driver/build_system/build_system.hpp"
#include "driver/formats/gcov.hpp"
#include "driver/profile/relocation.hpp"
#include "stages/build/build.hpp"

namespace pgo {

class ProfileInUse {
 public:
  // Writes the profile where the flags say that it is. For a partial model, sources are looked for on disk.
  ProfileInUse(const BuildRequest& request, const ProjectModel& project, const Workspace& workspace,
               Findings& findings);

  // Before a build with a profile: has `build` compile again the files whose part of it has changed.
  void redo_what_it_outdates(Build& build) const;
  // After a build with a GCC profile. Returns whether some files must be compiled again, and has told `build` which.
  bool adopt_call_ids(const CompileCommands& commands, Build& build);
  // The options with which a build from the profile's text gets the same code.
  const Strings& thresholds() const { return relocation_.thresholds; }
  // After the build. `outputs` gets the fit, and the tree its origin.
  void account(const CompileCommands& commands, Tree& tree, Outputs& outputs) const;

 private:
  // Returns whether any part has changed.
  bool redo_changed_parts(Build& build) const;
  void prepare_for_gcc(const Workspace& workspace);
  void write_parts_for_gcc();

  const BuildRequest& request_;
  const CodeOptions& code_ = request_.spec.code;
  GcovProfile gcc_counters_;  // without the excluded functions
  std::optional<Profile> profile_ = request_.profile;
  Relocation relocation_;
  ProfileParts parts_;
};

}  // namespace pgo
