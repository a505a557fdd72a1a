#include "driver/init/choices.hpp"

namespace pgo {
namespace {

using Kind = SurveyedTarget::Kind;

std::string advice_on_options(const Survey& survey) {
  if (survey.program_options.empty()) return "If an option turns its programs or tests on, pass it with -D NAME=VALUE.";
  return fmt::format("These options may turn programs on, as in -D {}=ON: {}.", survey.program_options[0],
                     join_some(survey.program_options, 8));
}

bool uses_any(const SurveyedTarget& program, const Strings& targets) {
  return program.kind == Kind::program && std::ranges::any_of(targets, [&](const std::string& name) {
           return name == program.name || has(program.links, name);
         });
}

}  // namespace

Strings likely_targets(const Survey& survey) {
  if (survey.targets.empty())
    fail(codes::missing_input, "the project builds no program and no library", advice_on_options(survey));
  const SurveyedTarget& first = survey.targets[0];
  if (first.kind == Kind::program) return {first.name};
  if (first.kind == Kind::static_library && !first.is_installed) {
    // Such a library is usually just a part of some program.
    if (const Strings programs = survey.names([](const auto& each) { return each.kind == Kind::program; });
        !programs.empty())
      return {programs[0]};
  }
  const auto is_peer = [&](const SurveyedTarget& each) {
    return each.kind == first.kind && each.is_installed == first.is_installed && each.is_helper == first.is_helper;
  };
  return first.kind == Kind::shared_library ? survey.names(is_peer) : Strings{first.name};
}

void choose_training(const Survey& survey, FirstChoices& choices) {
  if (!choices.trainer_target.empty() || !choices.trainer_sources.empty()) return;
  const bool may_use_tests = choices.train.empty() && survey.has_tests;
  const auto is_program = [&](const std::string& name) { return survey.find(name)->kind == Kind::program; };
  if (std::ranges::any_of(choices.targets, is_program)) {
    choices.by_tests = may_use_tests;
    return;
  }
  const Strings tests =
      survey.names([&](const auto& each) { return uses_any(each, choices.targets) && each.is_run_by_tests; });
  Strings users =
      survey.names([&](const auto& each) { return uses_any(each, choices.targets) && !each.is_run_by_tests; });
  append(users, tests);
  choices.by_tests =
      may_use_tests &&
      (!tests.empty() || (users.empty() && survey.find(choices.targets[0])->kind == Kind::shared_library));
  if (choices.by_tests) return;
  if (users.empty()) {
    fail(codes::missing_input,
         fmt::format("no program of the project uses {}, so nothing could train it", join_some(choices.targets)),
         "Write a small program that does, and pass it with --trainer FILE. " + advice_on_options(survey));
  }
  choices.trainer_target = users[0];
}

bool can_rewrite(const Survey& survey, const FirstChoices& choices) {
  // BOLT rewrites only a linked file that ran. Test programs hold copies of the code, which is enough for PGO alone.
  return std::ranges::all_of(choices.targets,
                             [&](const auto& name) { return survey.find(name)->kind != Kind::static_library; }) &&
         (!choices.by_tests || std::ranges::any_of(choices.targets, [&](const auto& name) {
           return survey.find(name)->is_run_by_tests || survey.find(name)->kind == Kind::shared_library;
         }));
}

}  // namespace pgo
