// `plan`: what a run would do, as text, as JSON or as a Graphviz drawing.
#include "driver/cli/open_recipe.hpp"
#include "driver/engine/planner.hpp"
#include "driver/report/style.hpp"

namespace pgo::cli {
namespace {

using Action = PlannedStage::Action;

constexpr size_t widest_aligned_flag = 46;

std::string format_action(const PlannedStage& stage, const Style& style) {
  if (stage.action == Action::run) return style.green("will run") + ": " + stage.reason;
  if (stage.action == Action::maybe) return style.yellow("will run") + " " + stage.reason;
  return style.dim(stage.action == Action::cached ? "up to date" : "skipped: " + stage.reason);
}

std::string format_flag(const InjectedFlag& flag, const std::string& work_dir, const Style& style) {
  const std::string text = printable(replace_all(join(flag.arguments, " "), work_dir, "${work_dir}"));
  const std::string start = fmt::format("     {} {}", style.dim(fmt::format("{:<7}", to_string(flag.step))), text);
  const std::string gap = visible_width(text) <= widest_aligned_flag
                              ? std::string(widest_aligned_flag - visible_width(text), ' ')
                              : "\n" + std::string(widest_aligned_flag + 13, ' ');
  return fmt::format("{}{}  {}\n", start, gap, style.dim("# " + flag.reason));
}

std::string dot_text(std::string_view text) {
  return "\"" + replace_all(replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\""), "\n", "\\n") + "\"";
}

std::string format_plan(const Plan& plan, const Style& style) {
  std::string text =
      style.bold(plan.recipe) + (plan.description.empty() ? "" : ": " + printable(plan.description)) + "\n";
  text += fmt::format("work directory: {}\n", plan.work_dir.string());
  if (plan.estimate.disk > 0 || plan.estimate.memory > 0) {
    text += fmt::format("expected: about {} of disk and {} of memory\n", format_bytes(plan.estimate.disk),
                        format_bytes(plan.estimate.memory));
  }
  for (const auto& source : plan.fetches) text += fmt::format("fetches with git: {}\n", printable(source));
  std::string toolchain;
  size_t number = 0;
  for (const auto& stage : plan.stages) {
    text +=
        fmt::format("\n{:>2}. {} ({}) {}\n", ++number, style.bold(stage.name), stage.kind, format_action(stage, style));
    text += fmt::format("     {}\n", printable(stage.description.summary));
    if (!stage.toolchain.empty() && std::exchange(toolchain, stage.toolchain) != stage.toolchain)
      text += fmt::format("     toolchain: {}\n", toolchain);
    for (const auto& detail : stage.description.details) {
      text += fmt::format(
          "     {}\n",
          replace_all(printable(replace_all(detail, plan.work_dir.string(), "${work_dir}")), "\n", "\n       "));
    }
    for (const auto& flag : stage.description.flags) text += format_flag(flag, plan.work_dir, style);
  }
  return text;
}

Json plan_json(const Plan& plan) {
  Json stages = Json::array();
  for (const auto& stage : plan.stages) {
    stages.push(Json::object({{"name", stage.name},
                              {"kind", stage.kind},
                              {"action", to_string(stage.action)},
                              {"reason", stage.reason},
                              {"after", stage.after},
                              {"toolchain", stage.toolchain.empty() ? Json() : Json(stage.toolchain)},
                              {"summary", stage.description.summary},
                              {"details", stage.description.details},
                              {"flags", flags_json(stage.description.flags)}}));
  }
  return Json::object(
      {{"version", result_version},
       {"recipe", plan.recipe},
       {"ok", !has_error(plan.findings)},
       {"stages", stages},
       {"findings", to_json(plan.findings)},
       {"work_dir", plan.work_dir},
       {"fetches", plan.fetches},
       {"estimate", Json::object({{"disk_bytes", plan.estimate.disk}, {"memory_bytes", plan.estimate.memory}})}});
}

std::string plan_dot(const Plan& plan) {
  std::string text = fmt::format("digraph {} {{\n  node [shape=box];\n", dot_text(plan.recipe));
  for (const auto& stage : plan.stages) {
    const bool idle = stage.action == Action::cached || stage.action == Action::skip;
    text += fmt::format("  {} [label={}{}];\n", dot_text(stage.name), dot_text(stage.name + "\n" + stage.kind),
                        idle ? ", style=dashed" : "");
    for (const auto& earlier : stage.after)
      text += fmt::format("  {} -> {};\n", dot_text(earlier), dot_text(stage.name));
  }
  return text + "}\n";
}

}  // namespace

ExitStatus plan(const Arguments& arguments) {
  OpenRecipe recipe(arguments);
  const Plan plan = make_plan(recipe.session());
  if (arguments.json)
    print_output(arguments, plan_json(plan).dump(2) + "\n");
  else if (arguments.format == "dot")
    print_output(arguments, plan_dot(plan));
  else
    print_output(arguments, format_plan(plan, output_style(arguments)));
  if (!plan.findings.empty()) say("\n");
  print_findings(plan.findings);
  return exit_status(plan.findings);
}

}  // namespace pgo::cli
