// `init`: a first recipe for a project.
#include <unistd.h>

#include <algorithm>

#include "driver/build_system/survey.hpp"
#include "driver/cli/commands.hpp"
#include "driver/report/style.hpp"
#include "driver/tools/cmake.hpp"
#include "driver/util/interrupt.hpp"
#include "driver/util/shell.hpp"

namespace pgo::cli {
namespace {

struct Answers {
  Strings targets;
  std::string train;
  std::string test;
};

// The answer, or nothing for an empty line.
std::string ask(std::string_view question) {
  print_to(STDERR_FILENO, question);
  std::string line;
  for (char c = 0; read(STDIN_FILENO, &c, 1) == 1 && c != '\n';) line += c;
  return std::string(trim(line));
}

Strings likely_targets(const Survey& survey) {
  if (!survey.programs.empty()) return {survey.programs[0]};
  if (survey.has_tests && !survey.shared_libraries.empty()) return survey.shared_libraries;
  const Strings& fallback = survey.tested.empty() ? survey.helpers : survey.tested;
  if (!fallback.empty()) return {fallback[0]};
  fail(codes::missing_input, "the project has no executable and no tests, so nothing could train it",
       "If an option turns its programs or tests on, pass it with -D NAME=VALUE.");
}

Answers gather_answers(const Arguments& arguments, const Survey& survey) {
  Answers answers{arguments.targets.empty() ? likely_targets(survey) : arguments.targets, arguments.train,
                  arguments.test};
  Strings known = survey.programs;
  append(known, survey.helpers);
  append(known, survey.shared_libraries);
  const bool asks = !arguments.yes && isatty(STDIN_FILENO) != 0 && isatty(STDERR_FILENO) != 0;
  if (asks) release_interrupts();
  while (asks && arguments.targets.empty() && known.size() > 1) {
    const std::string target = ask(fmt::format("Which target should be optimized? [{}] ", join(answers.targets, " ")));
    if (has(known, target)) answers.targets = {target};
    if (target.empty() || has(known, target)) break;
    print_to(STDERR_FILENO, suggest(target, known) + "\n");
  }
  for (const auto& target : answers.targets) {
    if (!has(known, target))
      fail(codes::invalid_usage, fmt::format("the project has no executable or shared library named \"{}\"", target),
           suggest(target, known));
  }
  if (!asks || !answers.train.empty() || has(survey.shared_libraries, answers.targets[0])) return answers;
  answers.train = ask(fmt::format("Arguments for a typical run of {}, to train on? [{}] ", answers.targets[0],
                                  survey.has_tests ? "the project's tests" : "none"));
  if (!answers.train.empty() && answers.test.empty())
    answers.test = ask("Other arguments, to measure the gain on? [the same] ");
  return answers;
}

std::string json_list(const Strings& words) {
  Strings quoted;
  for (const auto& word : words) quoted.push_back(Json(word).dump());
  return "[" + join(quoted, ", ") + "]";
}

std::string literal(std::string_view text) { return replace_all(text, "${", "$${"); }

// `text` is the program's arguments, or whole shell text as for --set TRAIN.
std::string workload_for(const std::string& text, const Answers& answers, bool is_alone) {
  if (contains(text, "PGO_BINARY")) return fmt::format(R"({{ "shell": {} }})", Json(text).dump());
  if (text.find_first_of(";&|<>*?$`~") != std::string::npos) {
    std::string variable = is_alone ? "PGO_BINARY" : "PGO_BINARY_" + answers.targets[0];
    std::ranges::replace_if(variable, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    return fmt::format(R"({{ "shell": {} }})", Json(fmt::format("\"${}\" {}", variable, text)).dump());
  }
  Strings words{is_alone ? "${binary}" : fmt::format("${{binary:{}}}", answers.targets[0])};
  append(words, shell_split(text));
  return fmt::format(R"({{ "run": {} }})", json_list(words));
}

std::string recipe_text(const Arguments& arguments, const Survey& survey, const Answers& answers,
                        const fs::path& source, const std::map<std::string, std::string>& defines) {
  const bool by_tests = answers.train.empty() && survey.has_tests;
  // BOLT optimizes only a file that ran. Test programs hold copies of the code, which is enough for PGO alone.
  const bool runs_targets = !by_tests || std::ranges::any_of(answers.targets, [&](const auto& name) {
    return has(survey.tested, name) || has(survey.shared_libraries, name);
  });
  std::string text = "{\n  \"version\": 1,\n";
  if (is_plain_name(survey.name)) text += fmt::format("  \"name\": \"{}\",\n", survey.name);
  text += runs_targets ? "  // Others: tuned, pgo, bolt, cspgo-bolt, autofdo, autofdo-bolt.\n"
                       : "  // Once the training runs the program itself, \"pgo-bolt\" gains more.\n";
  text +=
      fmt::format("  \"extends\": {},\n  \"project\": {{\n",
                  Json(!arguments.extends.empty() ? arguments.extends : (runs_targets ? "pgo-bolt" : "pgo")).dump());
  text += fmt::format("    \"source\": {},\n", Json(literal(source.string())).dump());
  Strings others = survey.programs;
  append(others, survey.shared_libraries);
  std::erase_if(others, [&](const auto& name) { return has(answers.targets, name); });
  if (!others.empty())
    text += fmt::format("    // Shared libraries that these link come along. The project also has: {}.\n",
                        join_some(others, 8));
  text += fmt::format("    \"targets\": {}", json_list(answers.targets));
  Strings settings;
  for (const auto& [name, value] : defines)
    settings.push_back(fmt::format("{}: {}", Json(name).dump(), Json(literal(value)).dump()));
  if (!settings.empty()) text += fmt::format(",\n    \"defines\": {{ {} }}", join(settings, ", "));

  const bool is_alone = answers.targets.size() == 1;
  text += "\n  },\n  \"workloads\": {\n";
  text += by_tests ? "    // Tests dwell on rare cases. A real job trains better: { \"run\": [\"${binary}\", "
                     "\"typical-input\"] }\n"
                   : "    // Make it like the real work: code that does not run here is optimized as cold.\n";
  text +=
      "    \"train\": " + (by_tests ? R"({ "ctest": {} })" : workload_for(answers.train, answers, is_alone)) + ",\n";
  text += "    // The gain is measured on this. Other input than the training's keeps the figure honest.\n";
  text += answers.test.empty() ? "    // \"test\": { \"run\": [\"${binary}\", \"other-input\"] }\n"
                               : "    \"test\": " + workload_for(answers.test, answers, is_alone) + "\n";
  return text + "  }\n}\n";
}

void print_survey(const Survey& survey) {
  std::vector<Strings> rows;
  for (const auto& [label, names] : {std::pair{"programs:", survey.programs},
                                     {"shared libraries:", survey.shared_libraries},
                                     {"tests and examples:", survey.helpers}}) {
    if (!names.empty()) rows.push_back({label, join_some(names, 8)});
  }
  rows.push_back({"ctest:", survey.has_tests ? "yes" : "no tests"});
  print_to(STDERR_FILENO, format_table(rows));
}

}  // namespace

ExitStatus init(const Arguments& arguments) {
  const fs::path source = resolve(fs::current_path(), arguments.directory);
  if (!is_file(source / "CMakeLists.txt"))
    fail(codes::missing_input, fmt::format("{} has no CMakeLists.txt", source.string()),
         "Name the directory of the project's top CMakeLists.txt.");
  const fs::path file = arguments.output.empty() ? source / "pgo.json" : resolve(fs::current_path(), arguments.output);
  if (fs::exists(fs::symlink_status(file)))
    fail(codes::foreign_file, fmt::format("{} exists already", short_path(file)),
         "Edit it, or name another file with -o.");
  throw_if_error(cmake::check_installation());
  const Settings settings = parse_settings(arguments.settings);
  const std::map<std::string, std::string> defines(settings.begin(), settings.end());

  print_to(STDERR_FILENO, "Configuring the project in a temporary directory.\n");
  const TemporaryDirectory scratch;
  Progress silent;
  Runner runner(scratch.path(), silent, 1);
  Survey survey;
  Findings problems = findings_of([&] {
    survey = survey_project(source, defines, Toolchain::choose(llvm_wish(arguments), {"clang", "clang++"}),
                            scratch.path(), runner);
  });
  for (auto& problem : problems) {
    problem.log.clear();
    if (problem.is(codes::build_failed))
      problem.fix = "Mend the error. Options for the project are passed with -D NAME=VALUE.";
  }
  throw_if_error(problems);
  print_survey(survey);

  const Answers answers = gather_answers(arguments, survey);
  write_file(file, recipe_text(arguments, survey, answers, source.lexically_relative(file.parent_path()), defines));
  print_to(STDERR_FILENO, fmt::format("Wrote {}. Read it, and then:\n  pgo-driver run {}\n", short_path(file),
                                      shell_quote(short_path(file))));
  if (arguments.json) print_json({}, {}, Json::object({{"file", file}, {"targets", answers.targets}}));
  return ExitStatus::done;
}

}  // namespace pgo::cli
