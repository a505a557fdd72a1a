// --reuse-profiles: which trainings have a stored profile, and which stages can then be skipped.
#pragma once

#include "driver/engine/profile_store.hpp"
#include "driver/engine/session.hpp"

namespace pgo {

class Reuse {
 public:
  // Looks each training up. This happens before any stage has run, since a hit makes earlier stages needless.
  Reuse(Session& session, Progress& progress);

  bool is_hit(const Stage& stage) const { return hits_.contains(stage.name()); }
  // The stage only makes something that no remaining stage will read.
  bool is_pruned(const Stage& stage) const { return pruned_.contains(stage.name()); }
  // Puts the stored profile into the stage's directory.
  Record restore(const Stage& stage);
  // After a stage has passed its gates. Returns warnings if the store cannot be written.
  Findings store(const Stage& stage);

  // After a training has been given other work to do.
  void follow_changed_keys();
  // The next two return true if they dropped a stored profile. The stages that it had pruned must then run. Call this
  // one before a training. It drops the profile if that was trained on other input files.
  bool invalidate_if_inputs_differ(const Stage& training);
  // Call this after a stage that used a profile. It drops a stored profile that the findings show to be stale.
  bool invalidate_if_stale(const Stage& consumer, const Findings& findings);

 private:
  void look_up(const Stage& stage);
  void invalidate(const std::string& training, std::string_view why);
  void drop_hits_without_their_parents();
  void prune();

  Session& session_;
  Progress& progress_;
  ProfileStore store_;
  std::unique_ptr<TemporaryDirectory> unpacked_;
  std::map<std::string, std::string> keys_;
  std::map<std::string, StoredProfile> hits_;
  // For each training that has been reached, the hash of its input files from before it ran.
  std::map<std::string, std::string> input_files_;
  std::set<std::string> pruned_;
};

}  // namespace pgo
