// Which candidate stages are still in the running, and which one an earlier run installed.
//
// A race is paid for once. Afterwards a candidate that did not win stays in only for as long as it is up to date.
#pragma once

#include "driver/engine/graph.hpp"

namespace pgo {

class Session;

class Race {
 public:
  explicit Race(Session& session);

  // Empty if no run has decided it for this recipe and these compilers.
  const std::string& winner() const { return winner_; }
  // Those that are out only because another won an earlier run.
  const std::set<std::string>& set_aside() const { return set_aside_; }
  bool is_out(const std::string& stage) const { return reasons_.contains(stage); }
  // Why the stage cannot take part: it has dropped out, it lacks its tools, or one of its inputs is out.
  std::optional<std::string> reason_to_skip(const Stage& stage);

  // For a stage that is out of date. If it has lost an earlier race, it is now out.
  bool set_aside_if_it_lost(const Stage& stage);
  // If the run can go on after the stage's error, the stage is now out. Returns the warning that says so.
  std::optional<Finding> drop_if_it_may(const Stage& stage, const Findings& findings);

  // For a stage that has run. If it has nothing to add, it is now out.
  bool withdraw_if_it_would(const Stage& stage, const Outputs& outputs);

  // The earlier winner has failed, or `installed` has taken its place, so those that were set aside are back in.
  bool reopen_if_in_doubt(const std::string& installed = {});
  // After an install's findings. A candidate that has misbehaved once gets no second chance in this run.
  void drop_the_rejected(const Findings& findings);
  // With the install's findings.
  void keep_winner(const std::string& stage, const Findings& findings);

 private:
  bool is_asked_for(const Stage& stage) const;
  std::set<std::string> chain_of(const std::string& stage) const;

  Session& session_;
  Paths files_;
  std::string winner_;
  // They failed a check. An edit may mend that, so they have not lost.
  Strings faster_but_rejected_;
  std::map<std::string, std::string> reasons_;
  std::set<std::string> set_aside_;
};

// The warning that stands for the error with which a candidate dropped out.
Finding as_drop_out(const Finding& error, const std::string& stage);

}  // namespace pgo
