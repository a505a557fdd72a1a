#include "driver/cli/open_recipe.hpp"
#include "driver/diagnosis/diagnosis.hpp"
#include "driver/diagnosis/suspect.hpp"
#include "driver/report/display.hpp"

namespace pgo::cli {

ExitStatus bisect(const Arguments& arguments) {
  const WorkDir work = find_work_dir(arguments);
  RunResult result = last_result(work);
  const auto failure = std::ranges::find(result.findings, Severity::error, &Finding::severity);
  if (failure == result.findings.end() || result.stages.empty()) {
    fail(codes::invalid_usage, "no stage failed in the last run, so there is nothing to bisect",
         "Run the recipe first. If the result is wrong all the same, add a `test` stage that shows it.");
  }
  const Descriptor lock = work.claim();
  LastRun run(arguments, work, result);
  if (!is_open_to_trials(run.session(), *failure)) {
    fail(codes::invalid_usage,
         fmt::format("the last run ended with {}, which undoing optimizations cannot explain", failure->code),
         "Follow that finding's advice: `pgo-driver status` shows it.");
  }
  run.load_records();

  Display display;
  Finding error = *failure;
  error.cause.clear();
  error.cure = {};
  const Diagnosis diagnosis = diagnose(run.session(), error, Depth::report, 0, display);
  display.found(diagnosis.error);
  if (diagnosis.reproducer)
    display.note(
        fmt::format("{} repeats the fault, and `pgo-driver bundle` packs it.", short_path(*diagnosis.reproducer)));

  *failure = diagnosis.error;
  write_file(work.result(), result.to_json().dump(2) + "\n");
  write_reports(result, work);
  // The finding is this command's answer. It fails only if it has none.
  Finding answer = diagnosis.error;
  answer.status = ExitStatus::failed;
  if (diagnosis.culprit) answer.severity = Severity::note;
  const Json json = Json::object({{"recipe", result.recipe},
                                  {"culprit", diagnosis.culprit ? diagnosis.culprit->to_json() : Json()},
                                  {"cure", diagnosis.error.cure},
                                  {"trials", diagnosis.trials},
                                  {"reproducer", diagnosis.reproducer}});
  if (arguments.json) print_json(arguments, {answer}, json);
  return exit_status({answer});
}

}  // namespace pgo::cli
