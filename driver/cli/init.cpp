// `init`: a first recipe for a project.
#include <unistd.h>

#include "driver/build_system/build_system.hpp"
#include "driver/build_system/cmake/preset.hpp"
#include "driver/cli/commands.hpp"
#include "driver/init/first_recipe.hpp"
#include "driver/report/style.hpp"
#include "driver/tools/cmake.hpp"
#include "driver/tools/cmake_presets.hpp"
#include "driver/tools/git.hpp"
#include "driver/util/interrupt.hpp"
#include "driver/util/pattern.hpp"
#include "driver/util/resources.hpp"
#include "driver/util/shell.hpp"

namespace pgo::cli {
namespace {

using Kind = SurveyedTarget::Kind;

// The answer, or nothing for an empty line.
std::string ask(std::string_view question) {
  say(question);
  std::string line;
  for (char c = 0; read(STDIN_FILENO, &c, 1) == 1 && c != '\n';) line += c;
  return std::string(trim(line));
}

void read_trainer(const Arguments& arguments, const Survey& survey, FirstRecipe& recipe) {
  const Strings programs = survey.names([](const auto& each) { return each.kind == Kind::program; });
  for (const auto& name : arguments.trainer) {
    if (has(programs, name))
      recipe.trainer_target = name;
    else if (is_file(name) || is_file(fs::path(name) / "CMakeLists.txt"))
      recipe.trainer_sources.push_back(resolve(fs::current_path(), name));
    else
      fail(codes::invalid_usage,
           fmt::format("--trainer {}: that is no program of the project, no source file and no CMake project", name),
           programs.empty() ? "Name a C or C++ file that uses the library." : suggest(name, programs));
  }
}

void gather_choices(const Arguments& arguments, const Survey& survey, FirstRecipe& recipe) {
  recipe.targets = arguments.targets;
  recipe.train = arguments.serve ? arguments.client : arguments.train;
  recipe.test = arguments.test;
  recipe.server_arguments = arguments.serve;
  recipe.port = arguments.port;
  Survey candidates = survey;
  // A trainer is for libraries.
  if (!arguments.trainer.empty())
    std::erase_if(candidates.targets, [](const auto& each) { return each.kind == Kind::program; });
  if (recipe.targets.empty()) recipe.targets = likely_targets(candidates);
  const Strings known = survey.names([](const auto&) { return true; });
  const bool asks = !arguments.yes && isatty(STDIN_FILENO) != 0 && isatty(STDERR_FILENO) != 0;
  if (asks) release_interrupts();
  while (asks && arguments.targets.empty() && known.size() > 1) {
    const std::string target = ask(fmt::format("Which target should be optimized? [{}] ", join(recipe.targets, " ")));
    if (has(known, target)) recipe.targets = {target};
    if (target.empty() || has(known, target)) break;
    say(suggest(target, known) + "\n");
  }
  for (auto& target : recipe.targets) {
    if (!has(known, target) && has(known, "lib" + target)) target.insert(0, "lib");
    if (!has(known, target))
      fail(codes::invalid_usage, fmt::format("the project has no program or library named \"{}\"", target),
           suggest(target, known));
  }
  read_trainer(arguments, survey, recipe);
  if (asks && recipe.train.empty()) {
    recipe.train = ask(fmt::format("Arguments for a typical run of {}, to train on? [{}] ", recipe.targets[0],
                                   survey.has_tests ? "the project's tests" : "none"));
    if (!recipe.train.empty() && recipe.test.empty())
      recipe.test = ask("Other arguments, to measure the gain on? [the same] ");
  }
  choose_training(survey, recipe);
}

void print_survey(const Survey& survey) {
  std::vector<Strings> rows;
  const auto add = [&](const char* label, const Strings& names) {
    if (!names.empty()) rows.push_back({label, join_some(names, 8)});
  };
  for (const auto& [label, kind] : {std::pair{"programs:", Kind::program},
                                    {"shared libraries:", Kind::shared_library},
                                    {"static libraries:", Kind::static_library}})
    add(label, survey.names([&, wanted = kind](const auto& each) { return each.kind == wanted && !each.is_helper; }));
  add("tests, examples, vendored:", survey.names([](const auto& each) { return each.is_helper; }));
  add("options that are off:", survey.program_options);
  rows.push_back({"test suite:", survey.has_tests ? "yes" : "none"});
  say(format_table(rows));
}

std::string choose_preset(const Arguments& arguments, const fs::path& source) {
  if (!arguments.preset.empty()) return arguments.preset;
  std::string preset = release_preset(source);
  if (!preset.empty())
    say(fmt::format("Using the preset \"{}\".\n", preset));
  else if (const Strings all = cmake::list_presets(source); !all.empty())
    say(fmt::format("No preset is clearly the one for releases, so none is used. --preset takes one of: {}.\n",
                    join_some(all, 8)));
  return preset;
}

Strings adopt_own_arguments(const BuildSystem& system, const fs::path& source) {
  Strings arguments = system.arguments_of_own_build(source);
  // These make a build for developing, and not one to ship.
  std::erase_if(arguments, [](const std::string& each) {
    return mentions(
        each, R"(^[^=]*[-_D](debug|coverage|gcov|sanitiz|(a|m|t|ub)san\b|profiling|maintainer|valgrind|optimi[sz]))");
  });
  // A bundle would carry them, and the user has not typed them here.
  std::erase_if(arguments,
                [](const std::string& each) { return mentions(each, "^[^=]*(key|token|secret|passw)[^=]*=.{6}"); });
  if (!arguments.empty()) say(fmt::format("Using the options of your own build: {}\n", shell_join(arguments)));
  return arguments;
}

// Returns the targets.
Strings write_recipe(const Arguments& arguments, const fs::path& directory, const fs::path& file) {
  FirstRecipe recipe{};
  recipe.file = file;
  recipe.source = find_build_files(directory, system_named(arguments.system));
  recipe.system = system_named(arguments.system).value_or(detect_system(recipe.source).value_or(SystemKind{}));
  const BuildSystem& system = build_system(recipe.system);
  if (has(system.traits().keys, "commands"))
    fail(codes::invalid_usage, "init cannot know a script's commands",
         "Write the recipe by hand: docs/build-systems.md has one to start from.");
  recipe.extends = arguments.extends;
  recipe.toolchain = toolchain_spec(arguments);
  recipe.configure_args = shell_split(arguments.configure_args);
  recipe.goals = arguments.goals;
  throw_if_error(cmake::check_installation());
  throw_if_error(system.check_tools(recipe.source));
  for (const auto& [name, value] : parse_settings(arguments.settings)) recipe.defines[name] = value;
  if (recipe.configure_args.empty() && recipe.defines.empty())
    recipe.configure_args = adopt_own_arguments(system, recipe.source);
  if (has(system.traits().keys, "preset")) recipe.preset = choose_preset(arguments, recipe.source);
  const Survey survey = take_survey(recipe, arguments.work_dir);
  print_survey(survey);

  gather_choices(arguments, survey, recipe);
  if (recipe.extends.empty() && recipe.toolchain.empty()) recipe.extends = "auto";
  if (recipe.extends.empty()) recipe.extends = can_rewrite(survey, recipe) ? "pgo-bolt" : "pgo";
  const TypedWorkloads workloads = typed_workloads(survey, recipe);
  write_file(file, recipe_text(survey, recipe, workloads));
  say(fmt::format("It optimizes {}{}.\n", join_some(recipe.targets),
                  recipe.trainer_target.empty()
                      ? ""
                      : fmt::format(", trained through {} (--trainer names another)", recipe.trainer_target)));
  if (!workloads.remark.empty()) say(workloads.remark + "\n");
  say(fmt::format("Wrote {}. Read it, and then:\n  pgo-driver run {}{}\n", short_path(file),
                  shell_quote(short_path(file)),
                  arguments.work_dir.empty() ? "" : " --work-dir " + shell_quote(arguments.work_dir)));
  return recipe.targets;
}

// A GitHub workflow that runs the recipe, and the action that it uses, by their paths in the recipe's repository.
std::map<fs::path, std::string> github_files(const fs::path& recipe) {
  constexpr const char* action = ".github/actions/pgo-driver/action.yml";
  const fs::path directory = recipe.parent_path();
  const fs::path top = resolve(directory, trim(git::ask(directory, {"rev-parse", "--show-cdup"}).value_or("")));
  // A JSON string is a YAML string too, in which only GitHub's expressions are not text.
  const std::string name = replace_all(Json(recipe.lexically_relative(top)).dump(), "${{", "${{ '${{' }}");
  return {{top / ".github/workflows/pgo.yml",
           replace_all(embedded_files().at("caches/github/workflow.yml"), "\"@RECIPE@\"", name)},
          {top / action, std::string(embedded_files().at(action))}};
}

void refuse_to_overwrite(const fs::path& file, const char* fix) {
  if (fs::exists(fs::symlink_status(file)))
    fail(codes::foreign_file, fmt::format("{} exists already", short_path(file)), fix);
}

}  // namespace

ExitStatus init(const Arguments& arguments) {
  const fs::path directory = resolve(fs::current_path(), arguments.directory);
  const fs::path file =
      arguments.output.empty() ? directory / "pgo.json" : resolve(fs::current_path(), arguments.output);
  const auto workflow = arguments.ci.empty() ? std::map<fs::path, std::string>{} : github_files(file);
  for (const auto& [path, text] : workflow) refuse_to_overwrite(path, "Edit it, or remove it first.");
  // A project that has its recipe may still want the workflow.
  const bool keeps_recipe = !workflow.empty() && is_file(file) && arguments.train.empty() && arguments.targets.empty();
  if (!keeps_recipe) refuse_to_overwrite(file, "Edit it, or name another file with -o.");
  const Strings targets = keeps_recipe ? Strings{} : write_recipe(arguments, directory, file);
  for (const auto& [path, text] : workflow) {
    write_file(path, text);
    say(fmt::format("Wrote {}.\n", short_path(path)));
  }
  if (!workflow.empty())
    say("On GitHub, set the repository variable PGO_DRIVER_REPOSITORY to the git address of pgo-driver.\n");
  if (arguments.json) print_json({}, {}, Json::object({{"file", file}, {"targets", targets}}));
  return ExitStatus::done;
}

}  // namespace pgo::cli
