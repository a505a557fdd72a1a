// Runs rehearsals, each once, and remembers those that passed until a tool changes.
#pragma once

#include "driver/engine/session.hpp"

namespace pgo {

// Equal for stages that are rehearsed together: those with one toolchain and, on a cluster, one kind of node.
std::string rehearsal_group_of(Session& session, const Stage& stage);

class RehearsalRunner {
 public:
  RehearsalRunner(Session& session, Progress& progress, fs::path directory)
      : session_(session), progress_(progress), directory_(std::move(directory)) {}

  // Rehearses the stage's group. Throws what went wrong.
  void rehearse_for(const Stage& stage);

 private:
  Rehearsal collect(const std::string& group) const;
  // The file whose presence says that this very rehearsal has passed.
  fs::path marker_of(const Rehearsal& rehearsal, const Toolchain& toolchain, const Strings& parts) const;

  Session& session_;
  Progress& progress_;
  fs::path directory_;
  std::set<std::string> done_;
};

}  // namespace pgo
