// `export --check`: how stale an export has become.
#include "driver/cli/export.hpp"
#include "driver/engine/rehearsal.hpp"
#include "driver/export/export.hpp"
#include "driver/recipe/document.hpp"
#include "driver/report/style.hpp"

namespace pgo::cli {
namespace {

constexpr double default_max_stale = 0.1;

// A patch that leaves only the exported build in the recipe, and gives it the exported profile.
Json patch_for_check(const Document& recipe, const Optimization& exported) {
  const Json& stages = recipe.root["stages"];
  if (!stages[exported.build_stage].is_object())
    fail(codes::invalid_usage,
         fmt::format("the export is of the stage \"{}\", which this recipe lacks", exported.build_stage),
         "Name the recipe that it was made with.");
  Json patch = Json::object();
  for (const auto& name : stages.keys()) patch.set(name, {});
  Json import =
      Json::object({{"kind", "import"}, {"gates", Json::object({{"min_samples", false}, {"min_functions", false}})}});
  const Json& own_limit = stages[exported.build_stage]["gates"]["max_stale"];
  Json user = Json::object(
      {{"profile", "exported"},
       {"gates", Json::object({{"max_stale", own_limit.is_null() ? Json(default_max_stale) : own_limit}})}});
  if (exported.profile.empty()) {
    import.set("for", "bolt");
    for (const auto& [target, rewrite] : exported.rewrites)
      import.member("files").push(Rehearsal::literal(rewrite.profile.string()));
    user.set_all(Json::object({{"kind", "bolt"}, {"of", exported.build_stage}}));
    patch.set(exported.build_stage, Json::object());
    patch.set("rewritten", user);
  } else {
    import.set("for", exported.profile.stem() == "counters" ? "pgo" : "autofdo");
    import.member("files").push(Rehearsal::literal(exported.profile.string()));
    patch.set(exported.build_stage, user);
  }
  patch.member(exported.build_stage).set("candidate", false);
  patch.set("exported", import);
  return Json::object({{"stages", patch}});
}

// Stale code runs about as fast as it would with no profile.
std::string describe_loss(double stale_share, const std::optional<double>& speedup) {
  if (!speedup || *speedup <= 1) return "";
  const double left = 1 / (stale_share + ((1 - stale_share) / *speedup));
  return fmt::format(" That costs about {} of the speed: {:.2f}x may be left of a gain of {:.2f}x.",
                     format_percent(1 - (left / *speedup)), left, *speedup);
}

}  // namespace

ExitStatus check_export(Arguments arguments) {
  if (arguments.recipe.empty()) arguments.recipe = "pgo.json";
  const ExportedProfile exported = read_export(resolve(fs::current_path(), arguments.directory));
  // Inside the recipe's work directory, whose own stages and reports stay as they are.
  const WorkDir work = find_work_dir(arguments);
  const Descriptor lock = work.claim();
  arguments.work_dir = work.shared() / "export-check";
  const ExitStatus status = run_patched(arguments, patch_for_check(load_document(arguments.recipe), exported.made));
  const RunResult result = RunResult::from_json(load_json(WorkDir(arguments.work_dir).result()));
  for (const auto& stage : result.stages) {
    if (const auto& fit = stage.outputs.fit)
      say(fmt::format("{} of the export is stale.{}\n", format_percent(fit->stale_share),
                      describe_loss(fit->stale_share, exported.speedup)));
  }
  return status;
}

}  // namespace pgo::cli
