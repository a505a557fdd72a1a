// The files and functions of a stage that a search can choose among.
#pragma once

#include "driver/engine/session.hpp"
#include "driver/project/project_model.hpp"

namespace pgo {

// The compile commands of a build stage's directory, also if the build did not finish.
class BuildFiles {
 public:
  explicit BuildFiles(const fs::path& stage_directory);

  // As "exclude" spells them.
  Strings names() const;
  CompileCommands commands_for(const Strings& names) const;

  // Of the `functions` of a profile, those that were compiled in these files; all of them if that is not known.
  Strings compiled_in(const Strings& names, const Strings& functions) const;

  // A file that the others call comes first: leaving it out also guards callers that the check never runs.
  Strings callees_first(Strings names, const Toolchain& toolchain) const;

 private:
  std::multimap<std::string, CompileCommand> commands_;
};

// The tree that a bolt stage, or a training for BOLT, starts from.
const Tree& input_of_bolt(Session& run, const std::string& stage);

// The profile that a build or a bolt stage uses; null if there is none.
const Profile* profile_of(Session& run, const std::string& stage);

}  // namespace pgo
