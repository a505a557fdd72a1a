#include "driver/workload/checks.hpp"

#include "driver/formats/profile_pattern.hpp"
#include "driver/workload/compile_database.hpp"

namespace pgo {
namespace {

constexpr std::string_view profile_variable = "LLVM_PROFILE_FILE";

// Text with a placeholder cannot be checked yet, since it names something that a stage will make.
bool is_known(const Template& text) { return text.placeholders().empty(); }

void check_program(const Templates& command, const Case& each, Findings& findings) {
  if (command.empty() || !is_known(command[0]) || each.env.contains("PATH")) return;
  const std::string name = command[0].expand();
  if (contains(name, "/") && !fs::path(name).is_absolute() && !is_known(each.cwd)) return;
  const auto program = Command{{name}, {}, each.cwd.path()}.program();
  if (program && is_program(*program)) return;
  std::string problem =
      program ? program->lexically_normal().string() + " does not exist" : fmt::format("\"{}\" is not on PATH", name);
  if (program && is_file(*program)) problem = program->lexically_normal().string() + " is not executable";
  findings.push_back(command[0].where.complaint(
      problem,
      "Install the program or correct its path. The project's own program is ${binary}; a script here is ./NAME.",
      codes::missing_input));
}

void check_case(const Case& each, bool is_first, const Recipe& recipe, Findings& findings) {
  if (is_known(each.cwd) && !is_folder(each.cwd.path())) {
    findings.push_back(
        each.cwd.where.complaint(fmt::format("the directory {} does not exist", each.cwd.path().string()),
                                 "Create it, or use ${scratch}.", codes::missing_input));
    return;
  }
  check_program(each.run, each, findings);
  if (each.server) check_program(each.server->client, each, findings);
  if (each.replay && is_known(each.replay->source)) {
    const fs::path database = each.replay->database();
    append(findings, database.empty() ? check_source(each.replay->source, recipe)
                                      : findings_of([&] { read_compile_database(database); }));
  }
  // A later case may read what an earlier one writes.
  if (!is_first) return;
  if (each.input && is_known(*each.input) && !fs::exists(each.input->path())) {
    findings.push_back(each.input->where.complaint(each.input->path().string() + " does not exist", "Correct the path.",
                                                   codes::missing_input));
  }
  for (const auto& pattern : each.inputs) {
    if (!is_known(pattern) || !glob_files(pattern.base, pattern.expand()).empty()) continue;
    Finding finding = pattern.where.complaint(fmt::format("no file matches {}", pattern.path().string()),
                                              "Correct the pattern: changes to the files that it means go unnoticed.",
                                              codes::missing_input);
    finding.severity = Severity::warning;
    findings.push_back(finding);
  }
}

Finding judge_pattern(std::string_view pattern, const Location& where, bool continuous, bool can_override) {
  const std::string fix =
      "Remove it. The driver sets the variable itself, and keeps the counts of a program that is killed or calls "
      "_exit.";
  const auto problem = profile_pattern_problem(pattern, continuous);
  const std::string otherwise =
      can_override ? "it is ignored" : "the counts would go where the driver cannot find them";
  Finding finding = where.complaint(fmt::format("{}={}: {}", profile_variable, pattern, problem.value_or(otherwise)),
                                    fix, codes::bad_profile_pattern);
  if (!problem && can_override) finding.severity = Severity::warning;
  return finding;
}

}  // namespace

Findings check_workload(const Workload& workload, const Recipe& recipe) {
  Findings findings;
  for (const auto& each : workload.cases) {
    if (!recipe.is_checkout_pending(each.cwd.path()))
      check_case(each, &each == workload.cases.data(), recipe, findings);
  }
  if (workload.has_ctest() && !find_program("ctest")) {
    findings.push_back(error(codes::missing_tool, "ctest is not on PATH", "It comes with CMake."));
  }
  return findings;
}

Findings check_profile_variable(const TemplateMap& env, bool continuous) {
  const auto entry = env.find(std::string(profile_variable));
  if (entry == env.end() || !entry->second) return {};
  return {judge_pattern(entry->second->expand(), entry->second->where, continuous, true)};
}

Findings check_profile_variable(const Workload& workload, bool continuous) {
  const std::string assignment = std::string(profile_variable) + "=";
  Findings findings;
  for (const auto& each : workload.cases) {
    append(findings, check_profile_variable(each.env, continuous));
    for (const auto& word : each.words({})) {
      if (!word.starts_with(assignment)) continue;
      // Passing the driver's own value on, through `env -i` say, is fine.
      const std::string pattern = word.substr(assignment.size());
      if (!contains(pattern, profile_variable))
        findings.push_back(judge_pattern(pattern, each.where, continuous, false));
    }
  }
  return findings;
}

}  // namespace pgo
