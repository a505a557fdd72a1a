#include "driver/diagnosis/trials.hpp"

#include "driver/diagnosis/search.hpp"

namespace pgo {
namespace {

constexpr int journal_version = 1;

// A check that always fails is run the fewest times, unless more runs are cheap.
constexpr size_t fewest_calibration_runs = 3;
constexpr size_t most_calibration_runs = 20;
constexpr double cheap_calibration_seconds = 2;

struct Hung {};

// Hides what a trial's stage says of itself, and stops it when its time is up.
class Deadlines : public NestedProgress {
 public:
  Deadlines(Progress& shown, std::optional<double> budget, std::optional<double> patience)
      : NestedProgress(shown), budget_(budget), patience_(patience) {}

  void allow_stopping(bool allowed) override { may_stop_ = allowed; }
  void tick() override {
    if (may_stop_ && budget_ && clock_.seconds() > *budget_) throw OutOfTime{};
    if (patience_ && clock_.seconds() > *patience_) throw Hung{};
    NestedProgress::tick();
  }

 private:
  std::optional<double> budget_;
  std::optional<double> patience_;
  bool may_stop_ = true;
  Stopwatch clock_;
};

std::string_view to_string(TrialVerdict verdict) {
  if (verdict == TrialVerdict::unclear) return "fails in another way";
  return verdict == TrialVerdict::passes ? "passes" : "fails";
}

}  // namespace

bool is_misbehaviour(const Finding& error) {
  return error.is(codes::workload_failed) || error.is(codes::output_differs) || error.is(codes::broken_binary);
}

bool is_tool_failure(const Finding& error) {
  return error.is(codes::build_failed) || error.is(codes::tool_failed) || error.is(codes::tool_crashed);
}

Trials::Trials(Session& run, const Finding& error, const std::string& identity, std::optional<double> budget,
               Progress& progress)
    : run_(run),
      is_misbehaviour_(is_misbehaviour(error)),
      budget_(budget),
      progress_(progress),
      journal_(load_json(run.work().trials() / "journal.json")) {
  if (journal_["version"].integer() != journal_version || journal_["identity"].text() != identity)
    journal_ = Json::object({{"version", journal_version}, {"identity", identity}});
}

void Trials::save() const { write_file(run_.work().trials() / "journal.json", journal_.dump()); }

bool Trials::accepts(const Json& patch) const {
  return succeeds([&] { const Experiment experiment(run_, patch, run_.work().trials()); });
}

TrialVerdict Trials::execute(Experiment& experiment, const std::string& stage, bool is_check, TrialOutcome& outcome) {
  // A miscompiled program may never end. A time limit can be set only once the check has passed somewhere.
  const bool may_hang = is_check && is_misbehaviour_ && longest_passing_check_ > 0;
  Deadlines deadlines(progress_, budget_ ? std::optional(*budget_ - clock_.seconds()) : std::nullopt,
                      may_hang ? std::optional(30 + (20 * longest_passing_check_)) : std::nullopt);
  const Stopwatch clock;
  try {
    deadlines.tick();
    const TaskResult result = experiment.execute(stage, deadlines);
    outcome.findings = result.findings;
    outcome.commands[stage] = result.commands;
  } catch (const Hung&) {
    return TrialVerdict::fails;
  }
  const Finding* error = first_error(outcome.findings);
  if (error == nullptr) {
    if (is_check) longest_passing_check_ = std::max(longest_passing_check_, clock.seconds());
    return TrialVerdict::passes;
  }
  if (error->is(codes::disk_full)) throw Failure(*error);
  return (is_misbehaviour_ ? is_misbehaviour(*error) : is_tool_failure(*error)) ? TrialVerdict::fails
                                                                                : TrialVerdict::unclear;
}

TrialOutcome Trials::perform(const Trial& trial) {
  const std::string name = fmt::format("trial {}: {}", ++count_, trial.label);
  progress_.activity(name);
  const Stopwatch clock;
  TrialOutcome outcome;
  std::optional<Experiment> experiment;
  outcome.findings = findings_of([&] { experiment.emplace(run_, trial.patch, run_.work().trials()); });
  if (experiment) {
    outcome.verdict = TrialVerdict::passes;
    for (size_t i = 0; i + 1 < trial.stages.size() && outcome.verdict == TrialVerdict::passes; ++i)
      outcome.verdict = execute(*experiment, trial.stages[i], false, outcome);
    const size_t repeats = passes_needed(journal_["failures"].count(), journal_["runs"].count());
    for (size_t i = 0; i < repeats && outcome.verdict == TrialVerdict::passes; ++i)
      outcome.verdict = execute(*experiment, trial.stages.back(), true, outcome);
  }
  progress_.note(fmt::format("{}: {} ({})", name, to_string(outcome.verdict), format_seconds(clock.seconds())));
  return outcome;
}

TrialVerdict Trials::verdict_of(const Trial& trial) {
  const std::string key = hash_text(trial.patch.dump() + join(trial.stages, "\n"));
  if (!journal_["verdicts"].has_key(key)) {
    const TrialVerdict verdict = perform(trial).verdict;
    journal_.member("verdicts").set(key, static_cast<int>(verdict));
    save();
  }
  return static_cast<TrialVerdict>(journal_["verdicts"][key].integer());
}

void Trials::calibrate(const Trial& failing) {
  if (journal_.has_key("runs")) return;
  progress_.activity("checking whether it fails every time");
  Experiment experiment(run_, failing.patch, run_.work().trials());
  // The run itself, and the trial, have failed.
  size_t runs = 2;
  size_t failures = 2;
  for (const Stopwatch clock; runs < most_calibration_runs; ++runs) {
    if (failures == runs && runs >= fewest_calibration_runs && clock.seconds() > cheap_calibration_seconds) break;
    TrialOutcome outcome;
    if (execute(experiment, failing.stages.back(), true, outcome) != TrialVerdict::passes) ++failures;
  }
  journal_.set("failures", failures);
  journal_.set("runs", runs);
  // If the failure comes and goes, earlier verdicts from a single run prove nothing.
  if (failures < runs) journal_.set("verdicts", {});
  save();
}

std::string Trials::flakiness() const {
  const size_t failures = journal_["failures"].count();
  const size_t runs = journal_["runs"].count();
  if (failures == runs) return "";
  return fmt::format("It failed in {} of {} runs, so a trial had to pass {} times in a row.", failures, runs,
                     passes_needed(failures, runs));
}

}  // namespace pgo
