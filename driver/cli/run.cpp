#include <unistd.h>

#include "driver/cli/open_recipe.hpp"
#include "driver/diagnosis/diagnosis.hpp"
#include "driver/engine/pipeline.hpp"
#include "driver/engine/slurm_executor.hpp"
#include "driver/report/formats.hpp"
#include "driver/report/github.hpp"
#include "driver/report/history.hpp"
#include "driver/report/summary.hpp"
#include "driver/util/interrupt.hpp"

namespace pgo::cli {
namespace {

// Without --fix, trials may take as long as the failed stage did, or this long if that is more.
constexpr double least_seconds_for_trials = 15;
constexpr size_t most_cures = 10;

// What --fix has applied so far.
struct Cures {
  Json patch;
  Findings notes = {};
  // The stages that had run when the last cure was found.
  Strings started = {};
};

// Ends a pass through the pipeline, so that the next can start with one more cure.
struct Cured {};

void investigate(const Arguments& arguments, Session& session, Finding& error, double stage_seconds, Cures& cures,
                 Display& display) {
  const bool may_cure = arguments.fix && cures.notes.size() < most_cures;
  const Diagnosis diagnosis = diagnose(session, error, may_cure ? Depth::cure : Depth::change,
                                       std::max(least_seconds_for_trials, stage_seconds), display);
  error = diagnosis.error;
  if (!may_cure || !diagnosis.culprit || error.cure.is_null()) return;
  Finding applied =
      note(codes::cure_applied, fmt::format("--fix {}, because {}", describe_cure(*diagnosis.culprit), error.message),
           "Add the cure to the recipe, or the next run has to find it again.");
  applied.stage = diagnosis.culprit->stage;
  applied.cause = error.cause;
  applied.cure = error.cure;
  display.note(applied.message);
  cures.notes.push_back(applied);
  apply_patch(cures.patch, error.cure);
  cures.started = {error.stage};
  for (const auto& [stage, record] : session.records()) cures.started.push_back(stage);
  throw Cured{};
}

// A report that cannot be written does not undo a run. `session` is null unless the run has its work directory.
void publish(const RunResult& result, const Session* session, const fs::path& step_summary) {
  Findings problems = findings_of([&] {
    if (!step_summary.empty())
      append_file(step_summary, as_step_summary(markdown_report(result), read_if_exists(step_summary).size()));
  });
  if (session != nullptr) {
    const WorkDir& work = session->work();
    append(problems, findings_of([&] {
             write_reports(result, work);
             say(fmt::format("Report: {}\n", short_path(work.reports().at("html"))));
           }));
    append(problems, findings_of([&] { add_to_history(work.history(), result, session->recipe().snapshot()); }));
  }
  for (auto& problem : problems) problem.severity = Severity::warning;
  print_findings(problems);
}

// Saves the result of a refused recipe, so that a CI job does not take the last run's result for this one's.
void record_refusal(const Arguments& arguments, const RunResult& result) {
  std::optional<WorkDir> work;
  succeeds([&] { work = find_work_dir(arguments); });
  if (!work && is_file(arguments.recipe) && !has(builtin_recipes(), result.recipe))
    work = WorkDir(WorkDir::default_parent() / result.recipe);
  if (!work || !is_work_directory(work->root())) return;
  // A busy directory belongs to the run that has it.
  succeeds([&] {
    const Descriptor lock = work->claim();
    write_file(work->result(), result.to_json().dump(2) + "\n");
    write_reports(result, *work);
  });
}

ExitStatus run_with(const Arguments& arguments, Cures& cures) {
  const fs::path here = fs::current_path();
  const fs::path step_summary = environment_value("GITHUB_STEP_SUMMARY").value_or("");
  const std::unique_ptr<Display> display = make_display();
  std::optional<OpenRecipe> recipe;
  if (const Findings mistakes = findings_of([&] { recipe.emplace(arguments, true, cures.patch); }); !mistakes.empty()) {
    const RunResult result{.recipe = fs::path(arguments.recipe).stem(), .findings = mistakes};
    for (const auto& finding : mistakes) display->found(finding);
    record_refusal(arguments, result);
    publish(result, nullptr, step_summary);
    if (arguments.json) print_output(arguments, result.to_json().dump(2) + "\n");
    return exit_status(mistakes);
  }

  const std::unique_ptr<Executor> executor = make_executor(recipe->session(), *display);
  Pipeline pipeline(recipe->session(), *executor, *display);
  pipeline.add_findings(cures.notes);
  // Trials run here, and a cluster's login node is no place for builds.
  if (!arguments.slurm && (arguments.fix || environment_value("PGO_DRIVER_NO_TRIALS").value_or("").empty())) {
    pipeline.on_failure([&](Finding& error, double seconds) {
      investigate(arguments, recipe->session(), error, seconds, cures, *display);
    });
  }
  int signal = 0;
  try {
    pipeline.run();
  } catch (const Interrupted& interruption) {
    signal = interruption.signal;
  }
  fs::current_path(here);
  const RunResult& result = pipeline.result();
  for (const auto& applied : cures.notes) display->found(applied);
  say(format_summary(result, Style::of(STDERR_FILENO)));
  publish(result, pipeline.has_work_dir() ? &recipe->session() : nullptr, step_summary);
  Json json = result.to_json();
  if (recipe->bundle() != nullptr && signal == 0) {
    say(describe_replay(json.set("replay", recipe->bundle()->compare(result))));
    if (pipeline.has_work_dir()) write_file(recipe->session().work().result(), json.dump(2) + "\n");
  }
  if (arguments.json) print_output(arguments, json.dump(2) + "\n");
  if (signal != 0) die_by_signal(signal);
  return exit_status(result.findings);
}

}  // namespace

ExitStatus run_patched(Arguments arguments, const Json& patch) {
  for (Cures cures{patch};;) {
    try {
      return run_with(arguments, cures);
    } catch (const Cured&) {
      // --redo has been applied to these stages, so the next pass must not discard them again.
      std::erase_if(arguments.redo, [&](const std::string& stage) { return has(cures.started, stage); });
    }
  }
}

ExitStatus run(const Arguments& arguments) {
  if (!arguments.is_job()) return run_patched(arguments, Json::object());
  OpenRecipe recipe(arguments, true);
  Display display(STDERR_FILENO, false);
  const bool only_rehearses = arguments.job.empty();
  work_as_job(recipe.session(), only_rehearses ? arguments.rehearsal_job : arguments.job, only_rehearses, display);
  return ExitStatus::done;
}

}  // namespace pgo::cli
