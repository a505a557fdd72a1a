// What a run finds out by itself when a stage fails, and `run --fix`. Each kind of cure is applied here or in
// bisect_test.cpp.
#include "tests/support/planted_faults.hpp"

namespace pgo {
namespace {

class Cures : public PlantedFault {
 protected:
  // On a busy machine, the run may leave the trials to `bisect`. That narrows the cure, so the run is tried again, and
  // goes on from the verdicts that it has.
  Finding diagnosed_error() const {
    Finding error = error_of(run());
    for (int i = 0; i < 3 && error.cause.starts_with("not known yet"); ++i) error = error_of(run());
    return error;
  }

  void expect_cure(const std::string& cause, const std::string& cure) const {
    const Finding error = diagnosed_error();
    EXPECT_THAT(error.cause, testing::StartsWith(cause));
    EXPECT_EQ(error.cure.dump(), cure);
    EXPECT_THAT(error.fix, Not(HasSubstr("exit_codes")));
    const Outcome cured = run_with(error.cure);
    EXPECT_EQ(cured.status, 0) << cured.err;
  }
};

TEST_F(Cures, ForLto) {
  plant(lto_fault);
  checked_recipe("pgo", "pgo");
  expect_cure("ThinLTO.", R"({"stages":{"pgo":{"lto":"off"}}})");
}

TEST_F(Cures, ForLtoWhereAContextSensitiveProfileNeedsTheKey) {
  plant(lto_fault);
  checked_recipe("cspgo-bolt", "pgo", R"({"stages": {"bolt": null, "bolt-train": null}})");
  expect_cure("ThinLTO.", R"({"stages":{"pgo":{"exclude":{"lto":["**"]}}}})");
}

TEST_F(Cures, ForTheProfile) {
  plant(profile_fault);
  checked_recipe("pgo", "pgo", R"({"stages": {"pgo": {"lto": "off"}}})");
  expect_cure("the profile.", R"({"stages":{"pgo":{"profile":null}}})");
}

TEST_F(Cures, ForBolt) {
  plant(bolt_fault);
  checked_recipe("bolt", "bolt");
  expect_cure("BOLT.", R"({"stages":{"bolt":{"exclude":{"bolt":["*"]}}}})");
}

TEST_F(Cures, ForBoltsInstrumentation) {
  plant(bolt_fault);
  checked_recipe("bolt", "baseline", R"({"workloads": {"train": {"run": ["${binary}", "check"], "repeat": 1}},
      "stages": {"bolt": null, "bolt-train": {"budget": 2, "gates": {"min_samples": false}}}})");
  expect_cure("BOLT's instrumentation.", R"({"stages":{"bolt-train":{"method":"steps","flags":null}}})");
  const Outcome fixed = run({"--fix"});
  ASSERT_TRUE(passes(fixed, {"cure-applied"}));
  EXPECT_EQ(fixed.findings().at(0).cure.dump(), R"({"stages":{"bolt-train":{"exclude":{"bolt":["fragile"]}}}})");
}

TEST_F(Cures, ForTheLinker) {
  add_to_project("target_link_options(app PRIVATE -Wl,--hash-size=31)");
  lean_recipe("bolt");
  expect_cure("the linker lld.", R"({"project":{"linker":"project"}})");
}

TEST_F(Cures, ForTheRecipesFlags) {
  plant("int broken(void) {\n#ifdef RISKY\n#error no\n#endif\nreturn 0; }\n");
  checked_recipe("bolt", "bolt", R"({"project": {"flags": ["-DRISKY"]}})");
  expect_cure("the recipe's own flags.", R"({"project":{"flags":[],"link_flags":[]}})");
}

TEST_F(Cures, ForTheSharedFrontEnd) {
  plant("int broken(void) {\n#ifdef HALVED\nreturn 1;\n#endif\nreturn 0; }\n");
  copy_toolchain();
  replace_tool("clang", fmt::format(R"(case "$*" in *-disable-llvm-passes*) set -- "$@" -DHALVED;; esac; exec {} "$@")",
                                    (llvm_bin() / "clang").string()));
  checked_recipe("pgo", "pgo", R"({"stages": {"pgo": {"lto": "off"}}})");
  expect_cure("the shared front end.", R"({"project":{"share_front_end":false}})");
}

TEST_F(Cures, NoneIfTheProjectsOwnBuildFailsToo) {
  append_file(path("work.c"), "#error a mistake\n");
  lean_recipe("bolt");
  const Finding error = diagnosed_error();
  EXPECT_THAT(error.cause, HasSubstr("the project's own build, with its default compiler and flags, fails too"));
  EXPECT_TRUE(error.cure.is_null());
}

TEST_F(Cures, FixAppliesOneAfterAnotherAndLeavesTheRecipeAlone) {
  plant(lto_fault);
  append_file(path("parts/part2.c"),
              "#ifdef __LLVM_INSTR_PROFILE_GENERATE\n__attribute__((constructor)) static void die(void) { "
              "__builtin_trap(); }\n#endif\n");
  checked_recipe("pgo", "pgo");
  const std::string before = read_file(path("recipe.json"));
  const Outcome outcome = run({"--fix"});
  ASSERT_TRUE(passes(outcome, {"cure-applied"}));
  ASSERT_EQ(outcome.findings().size(), 2);
  EXPECT_EQ(outcome.findings()[0].cure.dump(),
            R"({"stages":{"instrumented":{"exclude":{"profile":["parts/part2.c"]}}}})");
  EXPECT_EQ(outcome.findings()[1].cure.dump(), R"({"stages":{"pgo":{"exclude":{"lto":["parts/part1.c"]}}}})");
  EXPECT_EQ(read_file(path("recipe.json")), before);
  for (const char* report : {"work/report.html", "work/report.md"})
    EXPECT_THAT(read_file(path(report)), AllOf(HasSubstr("out of ThinLTO"), HasSubstr("out of the instrumentation")));
  EXPECT_FALSE(fs::exists(path("work/shared/trials")));
}

TEST_F(Cures, TwoChangesThatEachBreakItAreBothUndone) {
  plant(
      "int never_written = 1;\nint broken(void) {\n#ifdef __LLVM_INSTR_PROFILE_USE\nreturn 1;\n#endif\n"
      "return __builtin_constant_p(never_written); }\n");
  checked_recipe("pgo", "pgo");
  const Outcome outcome = run({"--fix"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(text_of(outcome.findings()), HasSubstr("the profile"));
}

TEST_F(Cures, AFailedThinLinkFailsTheNextTimeToo) {
  plant(
      "int broken(void) { return 0; }\n__asm__(\".symver missing, missing@@V1\");\n"
      "#ifndef __LLVM_INSTR_PROFILE_USE\nint missing(void) { return 1; }\n#endif\n");
  write("versions", "V1 { global: *; };\n");
  add_to_project("target_link_options(app PRIVATE -Wl,--version-script=${CMAKE_SOURCE_DIR}/versions)");
  lean_recipe("pgo");
  for (int i = 0; i < 2; ++i) EXPECT_TRUE(stops(run(), 1, "build-failed", "must be defined"));
}

TEST_F(Cures, AnExclusionThatMatchesNothingIsReported) {
  lean_recipe("pgo-bolt", R"({"project": {"exclude": {"lto": ["src/work.c"]}}})");
  EXPECT_TRUE(stops(run(), 2, "invalid-recipe", "Did you mean \"work.c\"?"));
  lean_recipe("pgo-bolt", R"({"project": {"exclude": {"profile_functions": ["gone"], "bolt": ["lost"]}}})");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome, {"unknown-function"}));
  EXPECT_THAT(text_of(outcome.findings()), AllOf(HasSubstr("gone"), HasSubstr("lost")));
}

TEST_F(Cures, BinaryOutputStaysInTheLog) {
  lean_recipe(
      "bolt",
      R"({"stages": {"bolt": null, "bolt-train": null, "check": {"kind": "test", "of": "baseline", "workload": "test"}},
      "workloads": {"test": {"shell": "head -c 3000 \"$PGO_BINARY\" | gzip; printf '\\nthe real complaint\\n'; exit 1"}}})");
  const std::string excerpt = error_of(run()).excerpt;
  EXPECT_EQ(excerpt, "(binary output, which is only in the log)\nthe real complaint");
}

}  // namespace
}  // namespace pgo
