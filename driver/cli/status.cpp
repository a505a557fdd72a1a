#include "driver/cli/commands.hpp"
#include "driver/report/summary.hpp"

namespace pgo::cli {

ExitStatus status(const Arguments& arguments) {
  const WorkDir work = find_work_dir(arguments);
  const auto holder = work.holder();
  Json json = load_json(work.result());
  if (json.is_null()) json = RunResult{work.root().filename(), work.root()}.to_json();
  const RunResult result = RunResult::from_json(json);
  if (arguments.json) {
    if (result.stages.empty()) json.set("ok", false);
    json.set("in_use_by", holder);
    print_output(arguments, json.dump(2) + "\n");
    return ExitStatus::done;
  }
  const Style style = output_style(arguments);
  std::string text = fmt::format("{} in {}\n", style.bold(result.recipe), short_path(work.root()));
  if (holder) text += fmt::format("Running now: {}\n", *holder);
  for (const auto& finding : result.findings) text += format_finding(finding, style);
  text += result.stages.empty() ? "No run has left a result here.\n" : format_summary(result, style);
  print_output(arguments, text);
  return ExitStatus::done;
}

}  // namespace pgo::cli
