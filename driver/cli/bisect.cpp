#include <unistd.h>

#include "driver/cli/commands.hpp"
#include "driver/diagnosis/diagnosis.hpp"
#include "driver/diagnosis/suspect.hpp"
#include "driver/recipe/snapshot.hpp"
#include "driver/report/display.hpp"
#include "driver/util/machine.hpp"
#include "stages/kinds.hpp"

namespace pgo::cli {
namespace {

// Recovers the run's --llvm from its result, since the recipe does not record it.
std::string installed_toolchain_of(const RunResult& result) {
  Strings installed;
  for (const auto& toolchain : result.toolchains) {
    if (!is_within(toolchain.directory, result.work_dir)) installed.push_back(toolchain.directory);
  }
  return installed.size() == 1 ? installed[0] : "";
}

// Refuses if the source has changed, since trials would then compare builds of different sources.
void load_records(Session& session, const RunResult& result) {
  for (const auto& stage : result.stages) {
    const auto record = Record::load(session.work().record(stage.name));
    if (!record || (stage.status != Status::ran && stage.status != Status::cached)) continue;
    if (const Strings changed = record->outputs.reads.changed(session.hashes());
        stage.kind == "build" && !changed.empty()) {
      fail(codes::source_changed, fmt::format("{} since \"{}\" was built", describe_changes(changed), stage.name),
           "Run the recipe again. If it still fails, bisect that run.");
    }
    session.records()[stage.name] = *record;
  }
}

Json to_json(const Diagnosis& diagnosis, const RunResult& result) {
  return Json::object({{"recipe", result.recipe},
                       {"culprit", diagnosis.culprit ? diagnosis.culprit->to_json() : Json()},
                       {"cure", diagnosis.error.cure},
                       {"trials", diagnosis.trials},
                       {"reproducer", diagnosis.reproducer}});
}

}  // namespace

ExitStatus bisect(const Arguments& arguments) {
  const WorkDir work = find_work_dir(arguments);
  RunResult result = last_result(work);
  const auto failure = std::ranges::find(result.findings, Severity::error, &Finding::severity);
  if (failure == result.findings.end() || result.stages.empty()) {
    fail(codes::invalid_usage, "no stage failed in the last run, so there is nothing to bisect",
         "Run the recipe first. If the result is wrong all the same, add a `test` stage that shows it.");
  }
  const Descriptor lock = work.claim();
  const std::string llvm = arguments.llvm.empty() ? installed_toolchain_of(result) : toolchain_spec(arguments);
  Restored restored = restore_snapshot(load_json(work.invocation()));
  // Relative paths from the run's command line start at the directory where it ran.
  if (is_folder(restored.cwd)) fs::current_path(restored.cwd);
  Recipe recipe(std::move(restored.document), restored.settings);
  Session session(recipe, stage_kinds(), {.work_dir = work.root(), .llvm = llvm, .jobs = jobs_of(arguments)});
  if (!is_open_to_trials(session, *failure)) {
    fail(codes::invalid_usage,
         fmt::format("the last run ended with {}, which undoing optimizations cannot explain", failure->code),
         "Follow that finding's advice: `pgo-driver status` shows it.");
  }
  load_records(session, result);

  Display display(STDERR_FILENO, Style::is_terminal(STDERR_FILENO));
  Finding error = *failure;
  error.cause.clear();
  error.cure = {};
  const Diagnosis diagnosis = diagnose(session, error, Depth::report, 0, display);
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
  if (arguments.json) print_json(arguments, {answer}, to_json(diagnosis, result));
  return exit_status({answer});
}

}  // namespace pgo::cli
