#include "stages/build/checks.hpp"

#include "driver/profile/fit.hpp"
#include "driver/project/targets.hpp"

namespace pgo {

void check_requirements(const BuildRequest& request, const Tree& tree, const ProjectModel& project) {
  for (const auto& name : request.spec.targets.optimize.value_or(Strings{})) {
    if (project.is_partial) tree.select(name, request.spec.targets.optimize_at);
  }
  std::vector<Requirements> all = request.required_of_peers;
  all.push_back(request.spec.code.required);
  for (const auto& required : all) {
    for (const auto& [target, where] : required.binaries) tree.select(target, where);
    choose_targets(request.spec.targets, project, required.components);
    if (const std::string* by = required.asker_of(Need::cpack);
        by != nullptr && !is_file(tree.directory / "CPackConfig.cmake")) {
      fail(codes::invalid_recipe, fmt::format("{} is to make a package, and the project does not include(CPack)", *by),
           "Turn its packaging on through project.defines, or use \"archive\" instead of \"package\".");
    }
    if (const std::string* by = required.asker_of(Need::relocations);
        by != nullptr && std::ranges::any_of(tree.optimized(), &Binary::is_trainer)) {
      throw Failure(request.spec.targets.build_at.complaint(
          fmt::format("the product is a static library, and {} needs a linked file to rewrite", *by),
          R"(Write "extends": "pgo", or build the library as a shared one.)"));
    }
    if (!required.needs.empty() && tree.optimized().empty()) {
      throw Failure(request.spec.targets.build_at.complaint(
          "no executable or shared library is among the targets, so there is nothing to optimize",
          "Name the program that your workloads run. For a static library, that can be a \"trainer\" of your own."));
    }
  }
}

void refuse_foreign_profile(const BuildRequest& request, const CompileCommands& commands) {
  if (!request.profile || !request.spec.code.profile) return;
  const ProfileCounts counts = by_function(request.profile->counts());
  if (!is_of_another_program(counts, commands, request.spec.source)) return;
  Strings names;
  for (const auto& function : hot_functions(counts, 3)) names.push_back(brief_name(function.name));
  fail(codes::stale_profile,
       fmt::format("the profile from \"{}\" is of another program: this source does not mention its functions ({})",
                   request.spec.code.profile->stage, join(names, ", ")),
       "Import a profile of this program, or train one.");
}

}  // namespace pgo
