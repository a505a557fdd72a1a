#include "driver/cli/open_recipe.hpp"

#include "driver/cli/overrides.hpp"
#include "driver/util/machine.hpp"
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

}  // namespace pgo::cli
