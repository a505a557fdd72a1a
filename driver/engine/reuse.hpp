// --reuse-profiles: which trainings a stored profile stands in for, and which stages that leaves with nothing to do.
//
// The key of a profile says how it was trained, and nothing of the source. Whether it still fits is for the stage that
// uses it to measure; if it does not, the run starts over without it.
#pragma once

#include "driver/engine/profile_store.hpp"
#include "driver/engine/session.hpp"

namespace pgo {

// The stage whose profile went into the build that `training` trains, if there is one.
const Stage* parent_training(const Stage& training);

class Reuse {
 public:
  // Before any stage has run.
  Reuse(Session& session, Progress& progress);

  bool stands_in_for(const Stage& stage) const { return found_.contains(stage.name()); }
  bool makes_needless(const Stage& stage) const { return needless_.contains(stage.name()); }
  // Puts the stored profile into the stage's directory.
  Record restore(const Stage& stage);
  // After a training that passed its gates.
  Findings keep(const Stage& stage, const Record& record);
  // True if the findings show that a stored profile which `consumer` used is stale. It is then not used again.
  bool gives_up(const Stage& consumer, const Findings& findings);

 private:
  void look_up(const Stage& stage);
  void settle();

  Session& session_;
  Progress& progress_;
  ProfileStore store_;
  std::unique_ptr<TemporaryDirectory> unpacked_;
  std::map<std::string, std::string> keys_;
  std::map<std::string, StoredProfile> found_;
  std::set<std::string> needless_;
};

}  // namespace pgo
