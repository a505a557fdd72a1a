#include <unistd.h>

#include "driver/cli/open_recipe.hpp"
#include "driver/engine/planner.hpp"
#include "driver/report/plan_formats.hpp"

namespace pgo::cli {

ExitStatus plan(const Arguments& arguments) {
  OpenRecipe recipe(arguments);
  const Plan plan = make_plan(recipe.session());
  if (arguments.json)
    print_output(arguments, plan_json(plan).dump(2) + "\n");
  else if (arguments.format == "dot")
    print_output(arguments, plan_dot(plan));
  else
    print_output(arguments, format_plan(plan, Style::of(STDOUT_FILENO)));
  if (!plan.findings.empty()) print_to(STDERR_FILENO, "\n");
  print_findings(plan.findings);
  return exit_status(plan.findings);
}

}  // namespace pgo::cli
