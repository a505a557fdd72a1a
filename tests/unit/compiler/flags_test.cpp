#include "driver/compiler/flags.hpp"

#include "driver/engine/session.hpp"
#include "stages/kinds.hpp"
#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

using Step = InjectedFlag::Step;

std::string flags_for(const CodeOptions& options, Step step) {
  return join(plan_flags(options).arguments(step, {InjectedFlag::Reach::all, InjectedFlag::Reach::trained}), " ");
}

TEST(Flags, APlainBuildGetsNothingForTheCompiler) { EXPECT_EQ(flags_for({}, Step::compile), ""); }

TEST(Flags, EachRequirementAddsItsFlagAndNamesWhoAsked) {
  const CodeOptions options{.required = {.needs = {{Need::relocations, "rewriter"}, {Need::build_id, "trainer"}}}};
  EXPECT_THAT(flags_for(options, Step::link), AllOf(HasSubstr("-Wl,-q"), HasSubstr("--build-id=sha1")));
  EXPECT_THAT(flags_json(plan_flags(options).flags).dump(), HasSubstr("rewriter needs relocations"));
}

TEST(Flags, ContextSensitiveOptionsReachTheLinkerWhereTheProjectMayTurnLtoOn) {
  const auto link_flags = [](const char* lto) {
    return flags_for({.instrument = ProfileKind::cs, .profile = ProfileUse{}, .lto = lto}, Step::link);
  };
  for (const char* lto : {"thin", ""}) EXPECT_THAT(link_flags(lto), HasSubstr("-plugin-opt=-instrprof-atomic")) << lto;
  EXPECT_THAT(link_flags("off"), Not(HasSubstr("-plugin-opt")));
}

class SolvedFlags : public InDirectory {
 protected:
  // The builds of the recipe that get the flag.
  std::string builds_with(const std::string& flag, const std::string& builtin, const std::string& stages) const {
    Recipe recipe(load_document(write(
                      "r.json", fmt::format(R"({{"version": 1, "extends": "{}", "stages": {}}})", builtin, stages))),
                  {{"TARGET", "a"}, {"TRAIN", "b"}});
    const Session session(recipe, stage_kinds(), {path("work")});
    Strings names;
    for (const Stage* stage : session.graph().stages()) {
      if (stage->kind() == "build" &&
          contains(flags_json(stage->describe(session.recipe_view_of(*stage)).flags).dump(), flag))
        names.push_back(stage->name());
    }
    return join(names, " ");
  }
};

TEST_F(SolvedFlags, OnlyTheBuildThatBoltReadsHasRelocations) {
  EXPECT_EQ(builds_with("-Wl,-q", "pgo-bolt", "{}"), "pgo");
  EXPECT_EQ(builds_with("-Wl,-q", "bolt", "{}"), "baseline");
}

TEST_F(SolvedFlags, ContinuousTrainingCostsNoValueProfiles) {
  const std::string stages = R"({"cs-train": {"continuous": true}})";
  EXPECT_EQ(builds_with("-disable-vp", "cspgo-bolt", stages), "");
  EXPECT_EQ(builds_with("-runtime-counter-relocation", "cspgo-bolt", stages), "instrumented cs-instrumented");
}

}  // namespace
}  // namespace pgo
