// Runs rehearsals, each once, and remembers those that passed until a tool changes.
#pragma once

#include "driver/engine/result.hpp"
#include "driver/engine/session.hpp"

namespace pgo {

class Rehearser {
 public:
  Rehearser(Session& session, Progress& progress, fs::path directory)
      : session_(session), progress_(progress), directory_(std::move(directory)) {}

  // Rehearses the stages that share this one's toolchain and, on a cluster, its kind of node. Throws what went wrong.
  void rehearse_for(const Stage& stage);
  // Equal for stages that are rehearsed together.
  std::string group_of(const Stage& stage) const;

 private:
  Session& session_;
  Progress& progress_;
  fs::path directory_;
  std::set<std::string> done_;
};

}  // namespace pgo
