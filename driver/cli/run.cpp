#include <unistd.h>

#include "driver/cli/commands.hpp"
#include "driver/engine/pipeline.hpp"
#include "driver/report/display.hpp"
#include "driver/report/summary.hpp"
#include "driver/util/interrupt.hpp"

namespace pgo::cli {

ExitStatus run(const Arguments& arguments) {
  OpenRecipe recipe(arguments);
  Display display(STDERR_FILENO, Style::is_terminal(STDERR_FILENO));
  Pipeline pipeline(recipe.session(), display);
  int signal = 0;
  try {
    pipeline.run();
  } catch (const Interrupted& interruption) {
    signal = interruption.signal;
  }
  const RunResult& result = pipeline.result();
  print_to(STDERR_FILENO, format_summary(result, Style::of(STDERR_FILENO)));
  if (arguments.json) print_output(arguments, result.to_json().dump(2) + "\n");
  if (signal != 0) die_by_signal(signal);
  return exit_status(result.findings);
}

}  // namespace pgo::cli
