// Runs a recipe's stages in order, and keeps result.json current as it goes.
#pragma once

#include "driver/engine/executor.hpp"
#include "driver/engine/reuse.hpp"
#include "driver/engine/scheduler.hpp"
#include "driver/util/clock.hpp"

namespace pgo {

class Pipeline {
 public:
  Pipeline(Session& session, Executor& executor, RunObserver& observer);

  // Failures end up in the result. Only Interrupted is thrown, after the result is saved.
  void run();
  // An investigator gets a stage's first error before it is reported, and may add to it.
  using Investigator = std::function<void(Finding& error, double stage_seconds)>;
  void on_failure(Investigator investigator) { investigator_ = std::move(investigator); }
  // Adds findings to the result without showing them again.
  void add_findings(const Findings& findings) { append(result_.findings, findings); }

  const RunResult& result() const { return result_; }
  // Whether the work directory was claimed. It then stays locked for as long as the pipeline lives.
  bool has_work_dir() const { return lock_.get() >= 0; }

 private:
  // One walk through the stages. Another follows if a stored profile turns out not to fit, a training needs another
  // build, or a race must be run again.
  struct Pass {
    Scheduler scheduler;
    Reuse& reuse;
    bool must_repeat = false;
  };

  void run_all();
  void prepare();
  // Returns whether another must follow.
  bool run_pass(Reuse& reuse);
  void start(const Stage& stage, Pass& pass);
  // The kept record if it is up to date; otherwise the stage goes to the executor.
  std::optional<Record> kept_or_started(const Stage& stage, Pass& pass);
  void skip(const Stage& stage, const std::string& reason, Pass& pass);
  // For a candidate that is out of the race.
  void leave_out(const Stage& stage, Pass& pass);
  void race_again(Pass& pass);

  void free_disk_if_short();
  void end_task(const TaskResult& task, Pass& pass);
  void conclude(const Stage& stage, const std::optional<Record>& record, Findings findings, Pass& pass);
  bool send_back_input(const Stage& stage, const Findings& findings, Pass& pass);
  void stop_others(const Stage& failed);
  void investigate(Findings& findings, double stage_seconds);
  void find_revisions();
  void report(const Findings& findings);
  void save();
  void finish();
  size_t number_of(const Stage& stage) const { return numbers_.at(stage.name()); }
  StageResult& entry_of(const Stage& stage) { return result_.stages[number_of(stage) - 1]; }

  Session& session_;
  Executor& executor_;
  RunObserver& observer_;
  Investigator investigator_;
  RunResult result_;
  std::map<std::string, size_t> numbers_;
  Stopwatch clock_;
  Descriptor lock_;
  // Stages that did work in this run, in any pass.
  std::set<std::string> worked_;
  std::map<std::string, double> began_;
  // How often a stage may ask for its input to be rebuilt. The cure of one slow case may bring out another.
  static constexpr int most_times_sent_back = 3;
  std::map<std::string, int> sent_back_;
  bool was_short_of_disk_ = false;
};

}  // namespace pgo
