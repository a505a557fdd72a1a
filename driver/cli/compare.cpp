#include <unistd.h>

#include "driver/cli/commands.hpp"
#include "driver/report/comparison.hpp"

namespace pgo::cli {

ExitStatus compare(const Arguments& arguments) {
  const WorkDir work = find_work_dir(arguments);
  std::vector<PastRun> runs = read_history(work.history(), arguments.last_runs);
  // A run that was killed has a result, and no place in the history.
  if (runs.empty()) runs.push_back({.number = 1, .result = last_result(work)});
  if (arguments.json)
    print_json(arguments, {}, Json::object({{"runs", comparison_json(runs)}}));
  else
    print_output(arguments, format_comparison(runs, arguments.output.empty() ? Style::of(STDOUT_FILENO) : Style()));
  return ExitStatus::done;
}

}  // namespace pgo::cli
