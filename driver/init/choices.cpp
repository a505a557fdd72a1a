// What a first recipe optimizes, and what trains it.
#include "driver/init/first_recipe.hpp"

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

void choose_training(const Survey& survey, FirstRecipe& recipe) {
  if (!recipe.trainer_target.empty() || !recipe.trainer_sources.empty()) return;
  const bool may_use_tests = recipe.train.empty() && survey.has_tests;
  const auto is_program = [&](const std::string& name) { return survey.find(name)->kind == Kind::program; };
  if (std::ranges::any_of(recipe.targets, is_program)) {
    recipe.by_tests = may_use_tests;
    return;
  }
  const Strings tests =
      survey.names([&](const auto& each) { return uses_any(each, recipe.targets) && each.is_run_by_tests; });
  Strings users =
      survey.names([&](const auto& each) { return uses_any(each, recipe.targets) && !each.is_run_by_tests; });
  append(users, tests);
  recipe.by_tests = may_use_tests &&
                    (!tests.empty() || (users.empty() && survey.find(recipe.targets[0])->kind == Kind::shared_library));
  if (recipe.by_tests) return;
  if (users.empty()) {
    fail(codes::missing_input,
         fmt::format("no program of the project uses {}, so nothing could train it", join_some(recipe.targets)),
         "Write a small program that does, and pass it with --trainer FILE. " + advice_on_options(survey));
  }
  recipe.trainer_target = users[0];
}

bool can_rewrite(const Survey& survey, const FirstRecipe& recipe) {
  // BOLT rewrites only a linked file that ran. Test programs hold copies of the code, which is enough for PGO alone.
  const auto is_static = [&](const std::string& name) { return survey.find(name)->kind == Kind::static_library; };
  const auto runs_in_tests = [&](const std::string& name) {
    return survey.find(name)->is_run_by_tests || survey.find(name)->kind == Kind::shared_library;
  };
  if (std::ranges::any_of(recipe.targets, is_static)) return false;
  // Only ctest is sure to run the files that BOLT wrote.
  return !recipe.by_tests || (survey.tests.takes_filters && std::ranges::any_of(recipe.targets, runs_in_tests));
}

}  // namespace pgo
