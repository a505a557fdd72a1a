#include "driver/build_system/survey.hpp"

#include <algorithm>

#include "driver/build_system/build_system.hpp"
#include "driver/build_system/isolation.hpp"

namespace pgo {

const SurveyedTarget* Survey::find(std::string_view target) const {
  const auto found = std::ranges::find(targets, target, &SurveyedTarget::name);
  return found == targets.end() ? nullptr : &*found;
}

Strings Survey::names(const std::function<bool(const SurveyedTarget&)>& fits) const {
  Strings found;
  for (const auto& target : targets) {
    if (fits(target)) found.push_back(target.name);
  }
  return found;
}

Survey survey_project(const BuildSpec& spec, const Workspace& workspace) {
  Survey survey;
  run_isolated(spec, workspace,
               [&](const BuildSpec& isolated) { survey = build_system(spec.system).survey(isolated, workspace); });
  std::ranges::sort(survey.targets, {}, [&](const SurveyedTarget& target) {
    // A name that comes from a directory may go on with a version.
    const bool is_namesake = std::ranges::any_of(Strings{target.name, target.file_name}, [&](const std::string& name) {
      return equals_but_for_case(name, survey.name) || survey.name.starts_with(name + "-");
    });
    return std::tuple(target.is_helper, !target.is_installed, target.kind, !is_namesake, target.name);
  });
  return survey;
}

}  // namespace pgo
