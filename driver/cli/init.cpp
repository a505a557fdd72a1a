// `init`: a first recipe for a project.
#include <unistd.h>

#include "driver/build_system/build_system.hpp"
#include "driver/build_system/cmake/preset.hpp"
#include "driver/cli/commands.hpp"
#include "driver/init/first_look.hpp"
#include "driver/init/first_recipe.hpp"
#include "driver/init/workflow.hpp"
#include "driver/report/style.hpp"
#include "driver/tools/cmake.hpp"
#include "driver/tools/cmake_presets.hpp"
#include "driver/util/interrupt.hpp"
#include "driver/util/shell.hpp"

namespace pgo::cli {
namespace {

using Kind = SurveyedTarget::Kind;

void say(const std::string& line) { print_to(STDERR_FILENO, line + "\n"); }

// The answer, or nothing for an empty line.
std::string ask(std::string_view question) {
  print_to(STDERR_FILENO, question);
  std::string line;
  for (char c = 0; read(STDIN_FILENO, &c, 1) == 1 && c != '\n';) line += c;
  return std::string(trim(line));
}

void read_trainer(const Arguments& arguments, const Survey& survey, FirstChoices& choices) {
  const Strings programs = survey.names([](const auto& each) { return each.kind == Kind::program; });
  for (const auto& name : arguments.trainer) {
    if (has(programs, name))
      choices.trainer_target = name;
    else if (is_file(name) || is_file(fs::path(name) / "CMakeLists.txt"))
      choices.trainer_sources.push_back(resolve(fs::current_path(), name));
    else
      fail(codes::invalid_usage,
           fmt::format("--trainer {}: that is no program of the project, no source file and no CMake project", name),
           programs.empty() ? "Name a C or C++ file that uses the library." : suggest(name, programs));
  }
}

FirstChoices gather_choices(const Arguments& arguments, const Survey& survey) {
  FirstChoices choices{.targets = arguments.targets,
                       .train = arguments.serve ? arguments.client : arguments.train,
                       .test = arguments.test};
  Survey candidates = survey;
  // A trainer is for libraries.
  if (!arguments.trainer.empty())
    std::erase_if(candidates.targets, [](const auto& each) { return each.kind == Kind::program; });
  if (choices.targets.empty()) choices.targets = likely_targets(candidates);
  const Strings known = survey.names([](const auto&) { return true; });
  const bool asks = !arguments.yes && isatty(STDIN_FILENO) != 0 && isatty(STDERR_FILENO) != 0;
  if (asks) release_interrupts();
  while (asks && arguments.targets.empty() && known.size() > 1) {
    const std::string target = ask(fmt::format("Which target should be optimized? [{}] ", join(choices.targets, " ")));
    if (has(known, target)) choices.targets = {target};
    if (target.empty() || has(known, target)) break;
    say(suggest(target, known));
  }
  for (const auto& target : choices.targets) {
    if (!has(known, target))
      fail(codes::invalid_usage, fmt::format("the project has no program or library named \"{}\"", target),
           suggest(target, known));
  }
  read_trainer(arguments, survey, choices);
  if (asks && choices.train.empty()) {
    choices.train = ask(fmt::format("Arguments for a typical run of {}, to train on? [{}] ", choices.targets[0],
                                    survey.has_tests ? "the project's tests" : "none"));
    if (!choices.train.empty() && choices.test.empty())
      choices.test = ask("Other arguments, to measure the gain on? [the same] ");
  }
  choose_training(survey, choices);
  return choices;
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
  print_to(STDERR_FILENO, format_table(rows));
}

std::string choose_preset(const Arguments& arguments, const fs::path& source) {
  if (!arguments.preset.empty()) return arguments.preset;
  std::string preset = release_preset(source);
  if (!preset.empty())
    say(fmt::format("Using the preset \"{}\".", preset));
  else if (const Strings all = cmake::list_presets(source); !all.empty())
    say(fmt::format("No preset is clearly the one for releases, so none is used. --preset takes one of: {}.",
                    join_some(all, 8)));
  return preset;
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
  recipe.toolchain = ToolchainRequest::parse(toolchain_spec(arguments)).gcc;
  recipe.configure_args = shell_split(arguments.configure_args);
  recipe.goals = arguments.goals;
  throw_if_error(cmake::check_installation());
  throw_if_error(system.check_tools(recipe.source));
  for (const auto& [name, value] : parse_settings(arguments.settings)) recipe.defines[name] = value;
  if (has(system.traits().keys, "preset")) recipe.preset = choose_preset(arguments, recipe.source);
  // Whoever names a toolchain wants no race.
  const bool has_as_is =
      arguments.extends == "auto" || (arguments.extends.empty() && toolchain_spec(arguments).empty());
  const Survey survey = take_survey(recipe, {toolchain_spec(arguments), has_as_is, arguments.work_dir}, say);
  print_survey(survey);

  const FirstChoices& choices = recipe.choices = gather_choices(arguments, survey);

  const Strings programs =
      survey.names([&](const auto& each) { return each.kind == Kind::program && has(choices.targets, each.name); });
  const auto first_program = std::ranges::find_first_of(choices.targets, programs);
  const std::string program = programs.size() > 1 ? *first_program : "";
  recipe.workloads =
      arguments.serve ? typed_server({*arguments.serve, arguments.port}, choices.train, choices.test, program,
                                     fs::current_path(), file.parent_path())
                      : typed_workloads(choices.train, choices.test, program, fs::current_path(), file.parent_path());
  const TestSuite& tests = survey.tests;
  if (choices.by_tests)
    recipe.workloads.train =
        tests.takes_filters ? Json::object({{"ctest", Json::object()}}) : Json::object({{"tests", true}});
  // Only ctest is sure to run the files that BOLT wrote.
  recipe.has_bolt = can_rewrite(survey, choices) && (!choices.by_tests || tests.takes_filters);
  const char* usual = toolchain_spec(arguments).empty() ? "auto" : (recipe.has_bolt ? "pgo-bolt" : "pgo");
  recipe.extends = arguments.extends.empty() ? usual : arguments.extends;
  write_file(file, recipe_text(recipe, survey));
  say(fmt::format("It optimizes {}{}.", join_some(choices.targets),
                  choices.trainer_target.empty()
                      ? ""
                      : fmt::format(", trained through {} (--trainer names another)", choices.trainer_target)));
  if (!recipe.workloads.remark.empty()) say(recipe.workloads.remark);
  say(fmt::format("Wrote {}. Read it, and then:\n  pgo-driver run {}{}", short_path(file),
                  shell_quote(short_path(file)),
                  arguments.work_dir.empty() ? "" : " --work-dir " + shell_quote(arguments.work_dir)));
  return choices.targets;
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
    say(fmt::format("Wrote {}.", short_path(path)));
  }
  if (!workflow.empty())
    say("On GitHub, set the repository variable PGO_DRIVER_REPOSITORY to the git address of pgo-driver.");
  if (arguments.json) print_json({}, {}, Json::object({{"file", file}, {"targets", targets}}));
  return ExitStatus::done;
}

}  // namespace pgo::cli
