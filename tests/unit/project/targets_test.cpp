#include "driver/project/targets.hpp"

#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

ProjectModel program_with_a_library() {
  ProjectModel project;
  const auto add = [&](const char* name, Target::Type type, const Strings& dependencies) {
    Target& target = project.targets[name];
    target.name = name;
    target.type = type;
    target.file = fs::path("/build") / name;
    target.dependencies = dependencies;
  };
  add("app", Target::Type::executable, {"core"});
  add("core", Target::Type::shared_library, {});
  add("tool", Target::Type::executable, {});
  project.install_rules = {{"tools", "tool", {}}};
  return project;
}

Strings optimized_in(const TargetChoice& choice) {
  Strings names;
  for (const auto& binary : choice.binaries) {
    if (binary.optimized) names.push_back(binary.target);
  }
  return names;
}

TEST(ChoosingTargets, AProgramBringsItsSharedLibraries) {
  EXPECT_THAT(optimized_in(choose_targets({{"app"}}, program_with_a_library(), {})),
              testing::UnorderedElementsAre("app", "core"));
}

TEST(ChoosingTargets, WhatIsInstalledIsBuiltAndNotOptimized) {
  const TargetChoice choice = choose_targets({{"app"}}, program_with_a_library(), {{"tools", {}}});
  EXPECT_THAT(choice.to_build, testing::Contains("tool"));
  EXPECT_THAT(optimized_in(choice), Not(testing::Contains("tool")));
}

TEST(ChoosingTargets, AMisspeltNameIsRefused) {
  EXPECT_THAT(codes_of(findings_of([] { choose_targets({{"ap"}}, program_with_a_library(), {}); })),
              ElementsAre("invalid-recipe"));
}

}  // namespace
}  // namespace pgo
