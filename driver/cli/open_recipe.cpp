#include "driver/cli/open_recipe.hpp"

#include "driver/engine/rehearsal.hpp"
#include "driver/recipe/snapshot.hpp"
#include "driver/tools/build_environment.hpp"
#include "stages/kinds.hpp"

namespace pgo::cli {
namespace {

Strings job_command(const Arguments& arguments) {
  Strings argv{own_executable(), "run", arguments.recipe, "--slurm"};
  for (const auto& setting : arguments.settings) argv.push_back("--set=" + setting);
  for (const auto& stage : arguments.redo) argv.push_back("--redo=" + stage);
  for (const auto& [option, value] : {std::pair{"--llvm=", arguments.llvm},
                                      {"--until=", arguments.until},
                                      {"--against=", arguments.against},
                                      {"--preset=", arguments.preset},
                                      {"--budget=", arguments.budget ? fmt::to_string(*arguments.budget) : ""},
                                      {"--front-end-cache=", arguments.front_end_cache}}) {
    if (!value.empty()) argv.push_back(option + value);
  }
  return argv;
}

Options options_from(const Arguments& arguments) {
  const auto absolute = [](const std::string& path) {
    return path.empty() ? fs::path() : resolve(fs::current_path(), path);
  };
  return {.work_dir = absolute(arguments.work_dir),
          .llvm = toolchain_spec(arguments),
          .jobs = jobs_of(arguments),
          .until = arguments.until,
          .redo = arguments.redo,
          .profile_store = absolute(arguments.profile_store),
          .front_end_cache = absolute(arguments.front_end_cache),
          .slurm = arguments.slurm,
          .job_memory = arguments.memory,
          .job_command = job_command(arguments),
          .job_directory = fs::current_path()};
}

Strings stages_for(const char* option, const char* kind, const Json& stages) {
  Strings names = stages.keys();
  std::erase_if(names, [&](const std::string& name) { return stages[name]["kind"].text() != kind; });
  if (names.empty())
    fail(codes::invalid_usage, fmt::format("{}: the recipe has no {} stage", option, kind),
         "Add one, or leave the option out.");
  return names;
}

Json stage_for(const std::string& against) {
  if (against == "as-is") return Json::object({{"kind", "build"}, {"as_is", true}});
  const fs::path file = resolve(fs::current_path(), against);
  if (!is_file(file)) {
    const auto on_path = contains(against, "/") ? std::nullopt : find_program(against);
    fail(codes::invalid_usage, fmt::format("--against {}: there is no such file", against),
         on_path ? fmt::format("Did you mean {}?", on_path->string())
                 : "Name the program that you ship, or write as-is.");
  }
  return Json::object({{"kind", "prebuilt"}, {"binaries", Rehearsal::literal(file.string())}});
}

// The recipe's own reference is still timed, since it shows how much of the difference is the compiler's.
void compare_against(const std::string& against, Json& stages) {
  if (against == "as-is" && stages["benchmark"]["against"].text() == against) return;
  std::string name = against == "as-is" ? against : "shipped";
  while (!stages[name].is_null()) name += "_";
  for (const auto& each : stages_for("--against", "benchmark", stages)) {
    Json& benchmark = stages.member(each);
    std::vector<Json> compared =
        benchmark["of"].is_array() ? benchmark["of"].items() : std::vector<Json>{benchmark["of"]};
    compared.insert(compared.begin(), benchmark["against"]);
    benchmark.set("of", compared);
    benchmark.set("against", name);
  }
  stages.set(name, stage_for(against));
}

void set_place(const char* key, const std::string& directory, Json& root) {
  if (directory.empty()) return;
  for (const auto& name : stages_for(fmt::format("--{}", key).c_str(), "install", root["stages"]))
    root.member("stages").member(name).set(key, Rehearsal::literal(resolve(fs::current_path(), directory).string()));
}

// Writes the shell's CFLAGS and the like into the recipe, so that bundles and a cluster's jobs have them too.
void adopt_own_flags(Document& document) {
  if (!document.root["project"].is_object() || document.root["project"].has_key("own_flags")) return;
  for (const auto& [name, value] : inherited_flags())
    document.root.member("project").member("own_flags").set(name, Rehearsal::literal(value));
}

// For options that are short for a change to the recipe. They edit the recipe itself, so that bundles, a cluster's jobs
// and `compare` see them as they see any other key.
void apply_overrides(const Arguments& arguments, Document& document) {
  set_place("prefix", arguments.prefix, document.root);
  set_place("destdir", arguments.destdir, document.root);
  if (!arguments.against.empty()) compare_against(arguments.against, document.root.member("stages"));
  if (!arguments.preset.empty()) document.root.member("project").set("preset", Rehearsal::literal(arguments.preset));
  if (!arguments.budget) return;
  Json& stages = document.root.member("stages");
  for (const auto& name : stages_for("--budget", "benchmark", stages)) {
    stages.member(name).set("budget", *arguments.budget);
    stages.member(name).set("rounds", {});
  }
}

// The recipe does not record the run's --llvm. A run with two compilers has at most one LLVM.
std::string installed_toolchain_of(const RunResult& result) {
  Strings installed;
  for (const auto& toolchain : result.toolchains) {
    const bool is_llvm = ToolchainRequest::parse(toolchain.directory).gcc.empty();
    if (!is_within(toolchain.directory, result.work_dir) && (is_llvm || result.toolchains.size() == 1))
      installed.push_back(toolchain.directory);
  }
  return installed.size() == 1 ? installed[0] : "";
}

}  // namespace

OpenRecipe::OpenRecipe(const Arguments& arguments, bool will_run, const Json& cures) {
  Options options = options_from(arguments);
  if (Bundle::is_one(arguments.recipe)) {
    open_bundle(arguments, will_run, cures, options);
  } else if (arguments.is_job()) {
    // A Slurm job reads the run's snapshot, since the recipe file may have been edited since the run began.
    Restored restored = restore_snapshot(load_json(WorkDir(options.work_dir).invocation()));
    recipe_ = std::make_unique<Recipe>(std::move(restored.document), restored.settings);
  } else {
    Document document = load_document(arguments.recipe);
    adopt_own_flags(document);
    apply_overrides(arguments, document);
    apply_patch(document.root, cures);
    recipe_ = std::make_unique<Recipe>(std::move(document), parse_settings(arguments.settings));
  }
  session_ = std::make_unique<Session>(*recipe_, stage_kinds(), options);
}

OpenRecipe::~OpenRecipe() {
  std::error_code gone;
  fs::current_path(first_directory_, gone);
}

void OpenRecipe::open_bundle(const Arguments& arguments, bool will_run, const Json& cures, Options& options) {
  const WorkDir work = find_work_dir(arguments);
  options.work_dir = work.root();
  const fs::path kept = work.shared() / "bundle";
  if (!will_run) scratch_ = std::make_unique<TemporaryDirectory>();
  const Descriptor lock = will_run && !arguments.is_job() ? work.claim() : Descriptor();
  bundle_ = std::make_unique<Bundle>(arguments.recipe, will_run ? kept : scratch_->path() / "bundle");

  Restored restored = bundle_->recipe();
  for (auto [name, value] : parse_settings(arguments.settings)) {
    if (is_file(value) || is_folder(value)) value = resolve(fs::current_path(), value);
    restored.settings.emplace_back(name, value);
  }
  apply_overrides(arguments, restored.document);
  apply_patch(restored.document.root, cures);
  if (options.llvm.empty()) options.llvm = bundle_->preferred_llvm();
  options.profiles_pinned = options.profile_store.empty();
  if (options.profiles_pinned) options.profile_store = bundle_->profile_store();
  // Paths from the first run's command line start here.
  fs::current_path(restored.cwd);
  recipe_ = std::make_unique<Recipe>(std::move(restored.document), restored.settings);
  bundle_->add_checkouts(*recipe_);
}

LastRun::LastRun(const Arguments& arguments, const WorkDir& work, const RunResult& result) : result_(result) {
  const std::string llvm = arguments.llvm.empty() ? installed_toolchain_of(result) : toolchain_spec(arguments);
  Restored restored = restore_snapshot(load_json(work.invocation()));
  if (is_folder(restored.cwd)) fs::current_path(restored.cwd);
  recipe_ = std::make_unique<Recipe>(std::move(restored.document), restored.settings);
  session_ = std::make_unique<Session>(*recipe_, stage_kinds(),
                                       Options{.work_dir = work.root(), .llvm = llvm, .jobs = jobs_of(arguments)});
}

void LastRun::load_records() {
  for (const auto& stage : result_.stages) {
    const auto record = Record::load(session_->work().record(stage.name));
    if (!record || (stage.status != Status::ran && stage.status != Status::cached)) continue;
    if (const Strings changed = record->outputs.reads.changed(session_->hashes());
        stage.kind == "build" && !changed.empty())
      fail(codes::source_changed, fmt::format("{} since \"{}\" was built", describe_changes(changed), stage.name),
           "Run the recipe again first.");
    session_->records()[stage.name] = *record;
  }
}

}  // namespace pgo::cli
