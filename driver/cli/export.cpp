// `export`: a run's profiles and flags, for the project to commit.
#include "driver/export/export.hpp"

#include "driver/build_system/build_system.hpp"
#include "driver/cli/export_verify.hpp"
#include "driver/engine/rehearsal.hpp"
#include "driver/report/style.hpp"
#include "driver/report/summary.hpp"
#include "driver/util/shell.hpp"

namespace pgo::cli {
namespace {

constexpr double default_max_stale = 0.1;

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
      return Toolchain::choose(ToolchainRequest::parse(used.directory),
                               made.rewrites.empty() ? Strings{} : Strings{"llvm-bolt"});
  }
  return Toolchain::choose({.llvm = std::to_string(made.release)}, {parts::profile_tool});
}

VariantRequest variant_of(const RunResult& result, const std::string& stage, const Tree& tree) {
  const Measurement* measurement = measurement_of(result, stage);
  Toolchain toolchain = toolchain_of(result, tree.origin.optimization);
  return {tree, std::move(toolchain),
          measurement != nullptr ? std::optional(measurement->find(stage)->speedup.ratio) : std::nullopt};
}

// It must have been timed, with the same output, and no install may have refused it.
bool is_sound(const RunResult& result, const std::string& stage) {
  const Measurement* measurement = measurement_of(result, stage);
  const auto rejects = [&](const Finding& finding) {
    return finding.side == stage && finding.severity != Severity::note;
  };
  return measurement != nullptr && std::ranges::none_of(measurement->output_findings, rejects) &&
         std::ranges::none_of(result.findings, rejects);
}

// With the compiler of the user's own build, the export would then do worse than no export.
bool loses_to_its_own_compiler(const RunResult& result, const Trees& trees, const std::string& stage) {
  const Measurement& measurement = *measurement_of(result, stage);
  const auto reference = trees.find(measurement.reference().stage);
  const MeasuredSide& side = *measurement.find(stage);
  const auto is_a_loss = [](const CaseSpeedup& each) { return each.speedup.high < each.limit; };
  return reference != trees.end() && compiler_of(reference->second) == compiler_of(trees.at(stage)) &&
         (verdict_on(side.speedup) == Verdict::slower || std::ranges::any_of(measurement.cases_of(side), is_a_loss));
}

// The chosen stage, and the fastest of each other compiler. BOLT must have earned its place.
std::vector<VariantRequest> variants_of(const RunResult& result, const Trees& trees, const std::string& chosen) {
  constexpr double price_of_bolt = 1.01;
  std::vector<VariantRequest> variants{variant_of(result, chosen, trees.at(chosen))};
  const auto worth = [](const VariantRequest& each) {
    return each.speedup.value_or(0) / (each.tree.origin.optimization.rewrites.empty() ? 1 : price_of_bolt);
  };
  for (const auto& [stage, tree] : trees) {
    const Optimization& made = tree.origin.optimization;
    if (!made.uses_profile() || made.build_stage.empty() || !is_sound(result, stage) ||
        loses_to_its_own_compiler(result, trees, stage) || tree.source != trees.at(chosen).source)
      continue;
    const VariantRequest variant = variant_of(result, stage, tree);
    const auto peer =
        std::ranges::find(variants, variant_name(tree), [](const auto& each) { return variant_name(each.tree); });
    if (peer == variants.end())
      variants.push_back(variant);
    else if (peer != variants.begin() && worth(variant) > worth(*peer))
      *peer = variant;
  }
  return variants;
}

// These go into the README, which must name none of the user's directories.
std::string public_path(const fs::path& path) {
  const fs::path shown = short_path(resolve(fs::current_path(), path));
  return shown.is_absolute() ? shown.filename() : shown;
}

void announce(const ExportRequest& request, const std::string& stage, const Paths& files) {
  uint64_t bytes = 0;
  for (const auto& file : files) bytes += fs::file_size(file);
  Strings compilers;
  for (const auto& variant : request.variants) compilers.push_back(variant_name(variant.tree));
  const Tree& tree = request.variants[0].tree;
  const std::string use =
      build_system(tree.origin.system).traits().includes_export
          ? fmt::format("add this after project() in CMakeLists.txt:\n  include({})",
                        Json((request.directory / "pgo.cmake").lexically_relative(tree.source)).dump())
          : "build through its with-profile, as its README.md shows.";
  say(
      fmt::format("Exported the stage {} to {} ({}), with profiles for {}. Commit it, and {}\n"
                  "To see later how stale it has become:\n  {} --check\n",
                  stage, short_path(request.directory), format_bytes(bytes), join(compilers, " and "), use,
                  request.export_command));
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

// `export --check`: how stale an export has become.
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

}  // namespace

ExitStatus export_profiles(const Arguments& arguments) {
  if (arguments.check) return check_export(arguments);
  const WorkDir work = find_work_dir(arguments);
  const RunResult result = last_result(work);
  const Descriptor lock = work.claim();
  const Trees trees = finished_trees(work, result);
  const std::string stage = stage_to_export(result, trees, arguments.stage);
  const fs::path directory = resolve(fs::current_path(), arguments.directory);
  const std::string recipe = arguments.recipe.empty() ? "pgo.json" : public_path(arguments.recipe);
  const ExportRequest request{variants_of(result, trees, stage), work.root(), directory,
                              shell_join({"pgo-driver", "run", recipe}),
                              shell_join({"pgo-driver", "export", recipe, "-o", public_path(directory)})};
  const Paths files = write_export(request);
  announce(request, stage, files);
  Json json = Json::object({{"directory", directory}, {"stage", stage}, {"files", files}});
  Verification verification;
  if (arguments.verify) {
    verification = verify_export(arguments, work, result, stage, request);
    say(verification.text);
    print_findings(verification.findings);
    json.set("verification", verification.figures);
  }
  if (arguments.json) print_json({}, verification.findings, json);
  return exit_status(verification.findings);
}

}  // namespace pgo::cli
