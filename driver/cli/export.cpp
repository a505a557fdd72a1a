// `export`: a run's profiles and flags, for the project to commit; and how stale those have become.
#include "driver/export/export.hpp"

#include "driver/build_system/build_system.hpp"
#include "driver/cli/commands.hpp"
#include "driver/engine/rehearsal.hpp"
#include "driver/report/style.hpp"
#include "driver/util/shell.hpp"

namespace pgo::cli {
namespace {

constexpr double default_max_stale = 0.1;

fs::path export_directory(const Arguments& arguments) { return resolve(fs::current_path(), arguments.directory); }

// By default, the stage that was installed, or else the last one that used a profile.
std::string stage_to_export(const RunResult& result, const Trees& trees, std::string name) {
  Strings optimized;
  const bool is_named = !name.empty();
  for (const auto& stage : result.stages) {
    if (trees.contains(stage.name) && trees.at(stage.name).origin.optimization.uses_profile())
      optimized.push_back(stage.name);
    if (!is_named && stage.outputs.installation) name = stage.outputs.installation->chosen;
  }
  if (!is_named && !result.ok())
    fail(codes::missing_input, "the last run did not pass",
         "Run the recipe until it does, or name a stage with --stage.");
  if (optimized.empty())
    fail(codes::missing_input, "the last run has left no build that a profile went into",
         "Run the recipe to its end first.");
  if (name.empty()) name = optimized.back();
  if (!has(optimized, name)) {
    fail(codes::invalid_usage,
         fmt::format("{} \"{}\", which used no profile", is_named ? "--stage names" : "the run installed", name),
         fmt::format("With --stage, you can export: {}.", join(optimized, ", ")));
  }
  if (trees.at(name).origin.optimization.build_stage.empty())
    fail(codes::missing_input, fmt::format("the driver did not compile the files of \"{}\"", name),
         "Export a recipe that has a build stage.");
  return name;
}

Trees finished_trees(const WorkDir& work, const RunResult& result) {
  Trees trees;
  for (const auto& stage : result.stages) {
    const auto record = stage.status == Status::ran || stage.status == Status::cached
                            ? Record::load(work.record(stage.name))
                            : std::nullopt;
    if (record && record->outputs.tree) trees[stage.name] = *record->outputs.tree;
  }
  return trees;
}

Toolchain toolchain_of(const RunResult& result, const Optimization& made) {
  for (const auto& used : result.toolchains) {
    if (used.compiler == made.compiler && version_numbers(used.version).front() == made.release &&
        fs::exists(used.directory))
      return Toolchain::choose(ToolchainRequest::parse(used.directory), {});
  }
  return Toolchain::choose({.llvm = std::to_string(made.release)}, {parts::profile_tool});
}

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
  patch.set("exported", import);
  return Json::object({{"stages", patch}});
}

ExitStatus check_export(Arguments arguments) {
  if (arguments.recipe.empty()) arguments.recipe = "pgo.json";
  const Optimization exported = read_export(export_directory(arguments));
  // Inside the recipe's work directory, whose own stages and reports stay as they are.
  const WorkDir work = find_work_dir(arguments);
  const Descriptor lock = work.claim();
  arguments.work_dir = work.shared() / "export-check";
  const ExitStatus status = run_patched(arguments, patch_for_check(load_document(arguments.recipe), exported));
  const RunResult result = RunResult::from_json(load_json(WorkDir(arguments.work_dir).result()));
  for (const auto& stage : result.stages) {
    if (const auto& fit = stage.outputs.fit)
      print_to(STDERR_FILENO, fmt::format("{} of the export is stale.\n", format_percent(fit->stale_share)));
  }
  return status;
}

}  // namespace

ExitStatus export_profiles(const Arguments& arguments) {
  if (arguments.check) return check_export(arguments);
  const WorkDir work = find_work_dir(arguments);
  const RunResult result = last_result(work);
  const Descriptor lock = work.claim();
  const Trees trees = finished_trees(work, result);
  const std::string stage = stage_to_export(result, trees, arguments.stage);
  const Tree& tree = trees.at(stage);
  const fs::path directory = export_directory(arguments);
  // These commands go into the README, which must name none of the user's directories.
  const auto public_path = [](const fs::path& path) {
    const fs::path shown = short_path(resolve(fs::current_path(), path));
    return shown.is_absolute() ? shown.filename() : shown;
  };
  const std::string recipe = arguments.recipe.empty() ? "pgo.json" : public_path(arguments.recipe);
  const std::string command = shell_join({"pgo-driver", "export", recipe, "-o", public_path(directory)});
  const Paths files = write_export({tree, toolchain_of(result, tree.origin.optimization), work.root(), directory,
                                    shell_join({"pgo-driver", "run", recipe}), command});
  uint64_t bytes = 0;
  for (const auto& file : files) bytes += fs::file_size(file);
  const std::string use = build_system(tree.origin.system).traits().includes_export
                              ? fmt::format("add this after project() in CMakeLists.txt:\n  include({})",
                                            Json((directory / "pgo.cmake").lexically_relative(tree.source)).dump())
                              : "build with the flags that its flags.sh prints, as its README.md shows.";
  print_to(
      STDERR_FILENO,
      fmt::format(
          "Exported the stage {} to {} ({}). Commit it, and {}\nTo see later how stale it has become:\n  {} --check\n",
          stage, short_path(directory), format_bytes(bytes), use, command));
  if (arguments.json) print_json({}, {}, Json::object({{"directory", directory}, {"stage", stage}, {"files", files}}));
  return ExitStatus::done;
}

}  // namespace pgo::cli
