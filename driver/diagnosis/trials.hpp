// Runs the experiments on one failure, and says of each whether the failure was still there.
#pragma once

#include "driver/engine/experiment.hpp"
#include "driver/util/clock.hpp"

namespace pgo {

enum class TrialVerdict : uint8_t {
  passes,
  fails,
  unclear,  // it failed in some other way
};

struct Trial {
  std::string label;
  Json patch;
  // In this order. The last one is the check, which may be repeated.
  Strings stages;
};

struct TrialOutcome {
  TrialVerdict verdict = TrialVerdict::unclear;
  Findings findings = {};
  std::map<std::string, Strings> commands = {};  // by stage
};

// The trials have used up their time. Not a std::exception, so that it passes through the stage that is running.
struct OutOfTime {};

// Whether a program misbehaved, rather than a tool.
bool is_misbehaviour(const Finding& error);
bool is_tool_failure(const Finding& error);

class Trials {
 public:
  // `identity` changes whenever the verdicts of an earlier search no longer hold.
  Trials(Session& run, const Finding& error, const std::string& identity, std::optional<double> budget,
         Progress& progress);

  // A verdict that is known, also from a search that was interrupted, is not sought again.
  TrialVerdict verdict_of(const Trial& trial);
  bool passes(const Trial& trial) { return verdict_of(trial) == TrialVerdict::passes; }
  bool fails(const Trial& trial) { return verdict_of(trial) == TrialVerdict::fails; }

  // Always runs, and leaves its files in `work()`.
  TrialOutcome perform(const Trial& trial);

  // Repeats a trial that has just failed, to learn how many passes in a row prove anything.
  void calibrate(const Trial& failing);
  // In words, if it does not fail every time.
  std::string flakiness() const;

  bool accepts(const Json& patch) const;
  size_t count() const { return count_; }
  WorkDir work() const { return run_.work().with_stages_below(run_.work().trials()); }

 private:
  TrialVerdict execute(Experiment& experiment, const std::string& stage, bool is_check, TrialOutcome& outcome);
  void save() const;

  Session& run_;
  bool is_misbehaviour_;
  std::optional<double> budget_;
  Progress& progress_;
  Stopwatch clock_;
  // {"version", "identity", "verdicts", "failures", "runs"}
  Json journal_;
  size_t count_ = 0;
  double longest_passing_check_ = 0;
};

}  // namespace pgo
