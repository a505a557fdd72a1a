#include "driver/diagnosis/diagnosis.hpp"

#include "driver/diagnosis/steps.hpp"
#include "driver/project/project_model.hpp"
#include "driver/util/shell.hpp"

namespace pgo {
namespace {

// For a failure that does not show at the first try.
constexpr size_t most_rounds = 40;

bool is_code(const fs::path& file) {
  return is_c_family_source(file) || file.filename() == "CMakeLists.txt" || is_header(file) ||
         has({".s", ".S", ".cmake", ".in"}, file.extension().string());
}

// A build that failed has no record of what it read, so all code in the source tree counts.
std::string identity_of(Session& run, const Finding& error) {
  const Stage& failed = run.graph().at(error.stage);
  std::string identity = run.recipe().snapshot().dump() + error.stage + error.code +
                         check_freshness(run, failed, run.view_of(failed)).key.to_json().dump();
  const Inputs inputs = run.recipe_inputs_of(failed);
  for (const auto& source : inputs.projects()) {
    for (const auto& file : files_below(source, is_work_directory)) {
      if (is_code(file)) identity += fmt::format("{} {}", file.string(), change_time(file));
    }
  }
  return hash_text(identity);
}

std::string bisect_command(const Session& run) {
  return "`" + shell_join({"pgo-driver", "bisect", "--work-dir", short_path(run.work().root())}) + "`";
}

std::string advice_on(const Session& run, const Finding& error, const Culprit& culprit, Depth depth) {
  if (culprit.change.name == changes::project) return error.fix;
  Strings advice;
  if (!culprit.cure.is_null())
    advice.push_back(fmt::format("Add the cure below to the recipe. It {}.", describe_cure(culprit)));
  if (culprit.change.name == changes::compiler)
    advice.emplace_back("Another LLVM release may do (--llvm), or the source may rely on its usual compiler.");
  if (depth == Depth::change &&
      !has({changes::linker, changes::front_end, changes::flags, changes::lever}, culprit.change.name)) {
    advice.push_back(fmt::format("To keep {1} for all but the culprit, run {0}, or run again with --fix.",
                                 bisect_command(run), culprit.change.words));
  } else if (culprit.cure.is_null()) {
    advice.push_back(fmt::format("No exclusion from {} was found that cures it.", culprit.change.words));
  }
  if (!error.advice.empty()) advice.push_back(error.advice);
  return join(advice, " ");
}

std::string cause_without_suspect(const Session& run, const Finding& error, Depth depth) {
  if (run.graph().at(error.stage).kind() == "install")
    return "the install: the same files pass in their build tree. Look for a file or a library that is not installed.";
  if (depth != Depth::change)
    return fmt::format("unknown: the workload passed when it was run {} more times.", most_rounds);
  return fmt::format("unknown: the workload passed when it was run again. {} copes with a rare failure.",
                     bisect_command(run));
}

void investigate(Session& run, Depth depth, Trials& trials, Progress& progress, Diagnosis& diagnosis) {
  Finding& error = diagnosis.error;
  const auto suspect = find_suspect(run, error, depth == Depth::change ? 1 : most_rounds, trials);
  if (!suspect) {
    error.cause = cause_without_suspect(run, error, depth);
    return;
  }
  // A failure on a plain build is nearly always a mistake in the workload, so it is not searched by default.
  if (depth == Depth::change && is_misbehaviour(error) && is_plain_build(run, suspect->stage)) {
    error.cause = fmt::format("not the optimization: it fails on the plain build \"{}\" too.", suspect->stage);
    return;
  }
  // First check that a fresh build still fails, or any undone change would seem to be the cure.
  if (depth != Depth::change && !trials.fails(suspect->trial(suspect->stage + " made anew", Json::object()))) {
    error.cause = fmt::format("unknown: it did not fail in that way when \"{}\" was made anew.", suspect->stage);
    error.fix = fmt::format("Run again with --redo {}.", suspect->stage);
    return;
  }
  diagnosis.culprit = find_change(*suspect);
  if (!diagnosis.culprit) return;
  Culprit& culprit = *diagnosis.culprit;
  if (depth != Depth::change) narrow(*suspect, depth == Depth::report, culprit);
  error.cause = trim(describe_cause(culprit, suspect->last_good) + " " + trials.flakiness());
  error.fix = advice_on(run, error, culprit, depth);
  error.cure = culprit.cure;
  if (depth == Depth::report) diagnosis.reproducer = write_reproducer(*suspect, culprit, progress);
}

// An experiment that runs out of memory may take other work down with it.
bool is_worth_trying_unasked(const Session& run, const Finding& error) {
  return error.limit_reached != Finding::Limit::memory && !(is_misbehaviour(error) && is_plain_build(run, error.stage));
}

}  // namespace

Diagnosis diagnose(Session& run, const Finding& error, Depth depth, double budget, Progress& progress) {
  Diagnosis diagnosis{error};
  if (error.has_crashed)
    diagnosis.error.excerpt = trim(error.excerpt + "\n" + backtrace_of(error, run.work().trials(), progress));
  if (!is_open_to_trials(run, error) || (depth == Depth::change && !is_worth_trying_unasked(run, error)))
    return diagnosis;
  progress.note(fmt::format("{}; looking for the cause{}", error.message,
                            depth == Depth::change ? ", for at most " + format_seconds(budget) : ""));
  // The error must come through, whatever goes wrong with the search for its cause.
  const Findings problems = findings_of([&] {
    Trials trials(run, error, identity_of(run, error), depth == Depth::change ? std::optional(budget) : std::nullopt,
                  progress);
    try {
      investigate(run, depth, trials, progress, diagnosis);
    } catch (const OutOfTime&) {
      diagnosis.error.cause =
          fmt::format("not known yet. {} goes on undoing the driver's changes.", bisect_command(run));
    }
    diagnosis.trials = trials.count();
  });
  if (!problems.empty()) progress.note("the search has stopped: " + problems[0].message);
  return diagnosis;
}

}  // namespace pgo
