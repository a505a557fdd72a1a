// Finds out what a project builds, before there is a recipe.
#include "driver/build_system/build_system.hpp"
#include "driver/build_system/cmake/preset.hpp"
#include "driver/build_system/launcher.hpp"
#include "driver/engine/work_dir.hpp"
#include "driver/init/first_recipe.hpp"
#include "driver/report/style.hpp"
#include "driver/tools/build_environment.hpp"
#include "driver/util/machine.hpp"

namespace pgo {
namespace {

constexpr const char* as_is_stage = "as-is";

// The project is sure to build with its own compiler, and the machine may have no other.
Toolchain toolchain_for_survey(const std::string& named) {
  std::optional<Toolchain> own;
  const auto choose_own = [&] {
    own = Toolchain::choose(ToolchainRequest::of_default_compiler(environment_value("CC").value_or("cc")),
                            {parts::cc, parts::cxx});
  };
  if (named.empty()) succeeds(choose_own);
  return own ? *own : Toolchain::choose(ToolchainRequest::parse(named), {parts::cc, parts::cxx});
}

BuildSpec spec_of(const FirstRecipe& recipe) {
  BuildSpec spec{.source = recipe.source,
                 .defines = recipe.defines,
                 .system = recipe.system,
                 .configure_args = recipe.configure_args,
                 .goals = recipe.goals};
  if (!recipe.preset.empty()) apply_preset(recipe.preset, spec);
  return spec;
}

Survey survey_in(const fs::path& directory, const fs::path& shared, const BuildSpec& spec, const Toolchain* toolchain) {
  const TemporaryDirectory logs;
  Progress silent;
  Runner runner(logs.path(), silent, usable_cores());
  FileHashes hashes;
  const Workspace workspace{directory, shared, toolchain, runner, hashes};
  fs::create_directories(directory);
  install_launcher(workspace);
  return survey_project(spec, workspace);
}

Survey survey_in_passing(const FirstRecipe& recipe) {
  const Toolchain toolchain = toolchain_for_survey(recipe.toolchain);
  BuildSpec spec = spec_of(recipe);
  spec.code = {.use_lld = false, .compiler_kind = toolchain.compiler()};
  const TemporaryDirectory scratch;
  return survey_in(scratch.path(), scratch.path(), spec, &toolchain);
}

// If the stage then gets other settings, it only builds again.
Survey survey_as_is(const FirstRecipe& recipe, const WorkDir& work) {
  BuildSpec spec = spec_of(recipe);
  spec.code = {.as_is = true};
  spec.install_prefix = work.root() / "install";
  spec.env = own_compiler_settings();
  for (const auto& [name, value] : inherited_flags()) spec.env[name] = value;
  return survey_in(work.stage(as_is_stage), work.shared(), spec, nullptr);
}

std::string fix_for_own_build(std::string_view excerpt) {
  // As GCC and as clang name the warning.
  for (const char* mark : {"[-Werror=", "[-Werror,-W"}) {
    const std::string_view warning = between(excerpt, mark, "]");
    if (warning.empty()) continue;
    return fmt::format(
        "The project's own build takes this warning for an error. Add -Wno-error={} to CFLAGS or CXXFLAGS.",
        warning.substr(0, warning.find('=')));
  }
  return "The lines above say what the project lacks. Install that, or pass its options with -D NAME=VALUE or "
         "--configure-args.";
}

}  // namespace

Survey take_survey(const FirstRecipe& recipe, const fs::path& work_dir) {
  const bool must_build = !build_system(recipe.system).traits().lists_commands;
  const std::string name =
      is_plain_name(recipe.source.filename().string()) ? recipe.source.filename() : recipe.file.stem();
  const WorkDir work(work_dir.empty() ? WorkDir::default_parent() / name : work_dir);
  // Whoever names a toolchain wants no race.
  const bool has_as_is = recipe.extends == "auto" || (recipe.extends.empty() && recipe.toolchain.empty());
  // A build is made as that of the stage "as-is", unless the directory cannot be had or holds an earlier run's results.
  std::optional<Descriptor> lock;
  if (must_build && has_as_is && !is_file(work.record(as_is_stage))) findings_of([&] { lock = work.claim(); });
  say(fmt::format("{} {} in {}.\n", must_build ? "Building" : "Configuring",
                  recipe.source == fs::current_path() ? "the project" : short_path(recipe.source),
                  lock ? short_path(work.root()) + ", where the run will go on" : "a temporary directory"));
  Survey survey;
  Findings problems = findings_of([&] { survey = lock ? survey_as_is(recipe, work) : survey_in_passing(recipe); });
  for (auto& problem : problems) {
    problem.log.clear();
    if (problem.is(codes::build_failed)) problem.fix = fix_for_own_build(problem.excerpt);
  }
  throw_if_error(problems);
  return survey;
}

}  // namespace pgo
