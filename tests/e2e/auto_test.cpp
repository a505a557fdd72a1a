// The built-in `auto`: nothing is installed that is worse than the user's own build.
#include "driver/recipe/document.hpp"
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

// The program prints a score for its speed, which the way it was built decides. So no test depends on a clock.
class Auto : public DriverTest {
 protected:
  void SetUp() override {
    DriverTest::SetUp();
    write("CMakeLists.txt",
          "cmake_minimum_required(VERSION 3.21)\nproject(app C)\nadd_executable(app app.c)\ninstall(TARGETS app)\n");
    write("app.c", R"(#include <stdio.h>
#include "scores.h"
int main(int argc, char** argv) {
  unsigned sum = 1;
  for (unsigned i = 0; i < 50000; ++i) sum = sum % 7 == 0 ? sum / 3 + i : sum * 5 + (unsigned)argc;
  printf("sum %u\n", sum);
#ifdef __clang__
  printf("score %d\n", WITH_CLANG);
#elif defined OPTIMIZED
  printf("score %d\n", WITH_GCC);
#else
  puts("score 100");
#endif
  // end
  return argv[0] == NULL;
}
)");
    set_scores(120, 150);
    race();
  }

  void set_scores(int gcc, int clang) const {
    write("scores.h", fmt::format("#define WITH_GCC {}\n#define WITH_CLANG {}\n", gcc, clang));
  }
  void add_code(const std::string& code) const { edit("app.c", "// end", code + "\n// end"); }

  void race(const std::string& changes = "{}") const {
    Json recipe = json(R"json({"version": 1, "extends": "auto", "project": {"source": ".", "targets": ["app"]},
        "workloads": {"train": {"run": ["${binary}"]}, "test": {"run": ["${binary}", "result.txt"]}},
        "stages": {"pgo": {"flags": ["-DOPTIMIZED"]}, "instrumented": {"flags": ["-DOPTIMIZED"]},
                   "baseline": null, "bolt-train": null, "bolt": null, "clang-bolt-train": null, "clang-bolt": null,
                   "tune": null, "clang-tune": null,
                   "benchmark": {"rounds": 3, "score": {"pattern": "score ([0-9]+)"}}}})json");
    apply_patch(recipe, json(changes));
    write("recipe.json", recipe.dump());
  }

  static std::string chosen(const Outcome& outcome) {
    return outcome.status == 0 ? outcome.stage("install")["metrics"]["chosen"].text() : outcome.err;
  }
};

TEST_F(Auto, AnEditThatReachesNoBuildIsNotMeasured) {
  fs::remove(path("CMakeLists.txt"));
  write("Makefile", "app: app.c\n\t$(CC) -O2 $< -o $@\n");
  write("README", "one");
  ASSERT_EQ(chosen(run()), "clang-pgo");
  write("README", "two");
  EXPECT_EQ(run().with_status("ran"), "");
}

TEST_F(Auto, TheWinnerIsNotMeasuredAgainWhenTheLosersLeave) {
  ASSERT_EQ(chosen(run()), "clang-pgo");
  add_code("// no code");
  const Outcome outcome = run();
  EXPECT_EQ(chosen(outcome), "clang-pgo");
  EXPECT_EQ(outcome.stage("pgo")["status"].text(), "skipped");
  EXPECT_EQ(outcome.stage("benchmark")["status"].text(), "cached");
  EXPECT_TRUE(outcome.stage("benchmark")["metrics"].has_key("clang-pgo"));
  EXPECT_FALSE(outcome.stage("benchmark")["metrics"].has_key("pgo"));
}

TEST_F(Auto, InstallsTheFasterCompilersBuildAndThenBuildsOnlyThat) {
  const Outcome first = run();
  EXPECT_EQ(chosen(first), "clang-pgo");
  EXPECT_EQ(first.stage("install")["metrics"]["compiler"].text(), "clang");
  EXPECT_EQ(run().with_status("ran"), "");

  set_scores(160, 151);
  const Outcome second = run();
  EXPECT_EQ(chosen(second), "clang-pgo");
  EXPECT_EQ(second.with_status("skipped"), "instrumented train pgo");
  EXPECT_EQ(run().with_status("ran"), "");
  EXPECT_EQ(run({"--until", "pgo"}).with_status("ran"), "instrumented train pgo");
  EXPECT_EQ(chosen(run()), "pgo");
}

// The program gains `points` by being linked statically.
class AutoTuning : public Auto {
 protected:
  void tune_with(int points, const std::string& allow) const {
    edit("app.c", "#include \"scores.h\"", "#include <sys/auxv.h>\n#include \"scores.h\"");
    edit("app.c", "WITH_CLANG)", fmt::format("WITH_CLANG + (getauxval(AT_BASE) == 0) * {})", points));
    const std::string keys = fmt::format(
        R"json({{"budget": 100, "try": ["static"], "allow": {}, "score": {{"pattern": "score ([0-9]+)"}}}})json",
        allow);
    race(fmt::format(R"({{"stages": {{"tune": {0}, "clang-tune": {0}}}}})", keys));
  }
};

TEST_F(AutoTuning, TunesOnlyTheLeaderAndKeepsItsChoiceAfterAnEdit) {
  tune_with(30, R"(["static"])");
  const Outcome first = run();
  EXPECT_EQ(chosen(first), "clang-tune");
  EXPECT_EQ(first.stage("tune")["reason"].text(), "not needed: clang-pgo is faster");
  EXPECT_EQ(run().with_status("ran"), "");

  set_scores(120, 151);
  const Outcome second = run();
  EXPECT_EQ(second.with_status("skipped"), "instrumented train pgo tune");
  EXPECT_EQ(second.stage("clang-tune")["metrics"]["chosen_by"].text(), "store");
  EXPECT_THAT(shell("work/install/bin/app"), HasSubstr("score 181"));
}

TEST_F(AutoTuning, LeavesTheRaceQuietlyIfNoLeverPays) {
  tune_with(0, R"(["static"])");
  const Outcome outcome = run();
  EXPECT_TRUE(passes(outcome));
  EXPECT_EQ(chosen(outcome), "clang-pgo");
  EXPECT_EQ(outcome.stage("clang-tune")["reason"].text(), "not needed: no gain from static");
  EXPECT_EQ(run().with_status("ran"), "");
}

TEST_F(AutoTuning, ARivalThatCrashesLeavesTheOtherToBeTuned) {
  add_code("#ifdef __clang__\nif (argc > 1) __builtin_trap();\n#endif");
  tune_with(30, R"(["static"])");
  EXPECT_EQ(run().stage("tune")["reason"].text(), "not needed: no gain from static");
}

TEST_F(AutoTuning, OffersALeverThatIsNotAllowed) {
  tune_with(30, "[]");
  const Outcome outcome = run();
  EXPECT_EQ(chosen(outcome), "clang-pgo");
  EXPECT_THAT(text_of(outcome.findings()),
              AllOf(HasSubstr("1.20x"), HasSubstr(R"(["static"] to the stage "clang-tune")")));
}

TEST_F(Auto, RacesAgainWhenTheWinnerBreaksOrLoses) {
  ASSERT_EQ(chosen(run()), "clang-pgo");
  set_scores(120, 80);
  EXPECT_EQ(chosen(run()), "pgo");
  set_scores(120, 150);
  add_code("#if defined OPTIMIZED\n#error not today\n#endif");
  const Outcome outcome = run();
  EXPECT_EQ(chosen(outcome), "clang-pgo");
  EXPECT_THAT(outcome.err, HasSubstr("instrumented drops out (build-failed)"));
}

TEST_F(Auto, AWinnerThatCrashesOnceIsNotInstalledByTheNewRace) {
  ASSERT_EQ(chosen(run()), "clang-pgo");
  add_code(fmt::format("#ifdef __clang__\nif (argc > 1 && fopen(\"{}\", \"wx\")) __builtin_trap();\n#endif",
                       path("work/once").string()));
  EXPECT_EQ(chosen(run()), "pgo");
}

TEST_F(Auto, TheProfileStoreKeepsTheWinnerForAnotherMachine) {
  ASSERT_EQ(chosen(run({"--reuse-profiles", "store"})), "clang-pgo");
  remove_tree(path("work"));
  EXPECT_EQ(run({"--reuse-profiles", "store"}).with_status("ran"), "as-is clang-pgo benchmark install");
}

TEST_F(Auto, InstallsTheUsersOwnBuildIfNothingIsFaster) {
  set_scores(100, 70);
  const Outcome outcome = run();
  EXPECT_EQ(chosen(outcome), "as-is");
  EXPECT_THAT(outcome.err, HasSubstr("The plain build \"as-is\" was installed"));
  EXPECT_THAT(shell("work/install/bin/app"), HasSubstr("score 100"));
}

TEST_F(Auto, BuildsACandidateThatNoStageReadsOnlyWhenAsked) {
  race(R"({"stages": {"baseline": {}}})");
  EXPECT_EQ(run({"--until", "instrumented"}).with_status("ran"), "as-is instrumented");
  EXPECT_EQ(run({"--until", "baseline"}).with_status("ran"), "baseline");
}

TEST_F(Auto, AnExportIsVerifiedWithBothCompilers) {
  set_scores(160, 150);
  ASSERT_EQ(chosen(run()), "pgo");
  const Outcome outcome = driver({"export", "--work-dir", "work", "-o", "pgo", "--verify", "--json"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_NEAR(outcome.json["verification"]["export"].number_at("speedup"), 1.6, 0.001);
  EXPECT_NEAR(outcome.json["verification"]["other_compilers"]["clang-22"].number_at("speedup"), 1, 0.001);
}

TEST_F(Auto, AnExportLeavesOutAProfileThatSlowsTheUsersOwnCompiler) {
  set_scores(80, 150);
  ASSERT_EQ(chosen(run()), "clang-pgo");
  ASSERT_EQ(driver({"export", "--work-dir", "work", "-o", "pgo"}).status, 0);
  EXPECT_THAT(list_directory(path("pgo/data")), ElementsAre(path("pgo/data/clang-22")));
}

TEST_F(Auto, HasOneChainWhereTheOwnCompilerIsClang) {
  EXPECT_EQ(run({}, {{"CC", "clang-22"}}).with_status("skipped"), "clang-instrumented clang-train clang-pgo");
}

TEST_F(Auto, RemovingTheStartOfAChainRemovesAllOfIt) {
  write("recipe.json", R"({"version": 1, "extends": "auto", "project": {"targets": ["app"]},
      "workloads": {"train": {"run": ["${binary}"]}}, "stages": {"clang-instrumented": null}})");
  const Outcome plan = driver({"plan", "recipe.json"});
  EXPECT_EQ(plan.status, 0) << plan.err;
  EXPECT_THAT(plan.out, AllOf(HasSubstr("tune pgo"), Not(HasSubstr("clang-tune")), Not(HasSubstr("clang-bolt"))));
}

TEST_F(Auto, BlamesTheWorkloadIfNoTrainingHasPassed) {
  // It passes its first try alone, as one does that fails too late for that.
  race(R"({"workloads": {"train": {"run": null, "shell": "mkdir $PGO_RECIPE_DIR/work/tried"}}})");
  EXPECT_TRUE(stops(run(), 1, "workload-failed", "exited with status 1"));
}

TEST_F(Auto, WorksWithGccAlone) {
  race(R"({"stages": {"bolt-train": {}, "bolt": {}}})");
  fs::create_directory(path("no-llvm"));
  toolchain_ = path("no-llvm");
  const Outcome outcome = run();
  EXPECT_EQ(chosen(outcome), "pgo");
  EXPECT_EQ(outcome.with_status("skipped"), "bolt-train bolt clang-instrumented clang-train clang-pgo");
}

TEST_F(Auto, DropsACandidateThatWritesAnotherFile) {
  add_code("if (argc > 1) { FILE* out = fopen(\"log.txt\", \"w\"); fprintf(out, \"%d\\n\", __GNUC__); fclose(out); }");
  const Outcome outcome = run();
  EXPECT_EQ(chosen(outcome), "pgo");
  EXPECT_THAT(outcome.err, HasSubstr("differ in the log.txt of test"));
}

TEST_F(Auto, DropsACandidateWithAnotherLineAmongThoseThatVary) {
  add_code("extern int getpid(void); printf(\"process %d\\nresult %d\\n\", getpid(), __GNUC__);");
  EXPECT_EQ(chosen(run()), "pgo");
}

TEST_F(Auto, AFasterCandidateThatFailedACheckComesBackOnceThatIsMended) {
  add_code("#ifdef __clang__\nputs(\"another line\");\n#endif");
  ASSERT_EQ(chosen(run()), "pgo");
  EXPECT_EQ(run().with_status("ran"), "");
  edit("app.c", "puts(\"another line\");", "");
  EXPECT_EQ(chosen(run()), "clang-pgo");
}

TEST_F(Auto, DropsACandidateThatCrashesOnTheBenchmark) {
  add_code("#ifdef __clang__\nif (argc > 1) __builtin_trap();\n#endif");
  EXPECT_EQ(chosen(run()), "pgo");
}

TEST_F(Auto, ABuildThatBoltCannotUseStaysInTheRace) {
  add_to_project("add_custom_command(TARGET app POST_BUILD COMMAND /usr/bin/strip $<TARGET_FILE:app>)");
  race(R"({"stages": {"clang-bolt-train": {}, "clang-bolt": {}}})");
  const Outcome outcome = run();
  EXPECT_EQ(chosen(outcome), "clang-pgo");
  EXPECT_THAT(outcome.err, HasSubstr("clang-bolt-train drops out"));
}

TEST_F(Auto, DropsARivalThatLacksATarget) {
  add_to_project("if(CMAKE_C_COMPILER_ID STREQUAL GNU)\n  add_library(extra STATIC app.c)\nendif()");
  race(R"({"project": {"targets": ["app", "extra"]}})");
  EXPECT_EQ(chosen(run()), "pgo");
}

class AutoWithASlowCase : public Auto {
 protected:
  // The optimized program loses 10% on the shortest of five cases, until `cure` has run in a training.
  void plant_loss(const std::string& cure) const {
    write("app.c", R"(#include <stdio.h>
#include <string.h>
#include <unistd.h>
int main(int argc, char** argv) {
  const int is_rare = strcmp(argv[1], "rare") == 0;
  volatile unsigned sum = 1;
  for (unsigned i = 0; i < (is_rare ? 500 : 50000); ++i) sum = sum * 5 + (unsigned)argc;
  int score = 100;
#ifdef OPTIMIZED
  if (is_rare && strstr(argv[0], "/instrumented/")) { )" +
                       cure + R"( }
  score = is_rare && access("work/learnt", F_OK) != 0 ? 90 : 130;
#endif
  return printf("score %d\n", score) < 0;
})");
    race(R"({"workloads": {"train": {"run": ["${binary}", "usual"]}, "test": [
        {"name": "a", "run": ["${binary}", "a"]}, {"name": "b", "run": ["${binary}", "b"]}, {"name": "c", "run": ["${binary}", "c"]},
        {"name": "d", "run": ["${binary}", "d"]}, {"name": "rare", "run": ["${binary}", "rare"]}]},
        "stages": {"clang-instrumented": null, "clang-train": null, "clang-pgo": null}})");
  }
};

TEST_F(AutoWithASlowCase, TrainsOnItAndSaysSo) {
  plant_loss(R"(fopen("work/learnt", "w");)");
  const Outcome outcome = run({"--reuse-profiles", "store"});
  EXPECT_EQ(chosen(outcome), "pgo");
  EXPECT_NEAR(outcome.stage("benchmark")["metrics"]["pgo"]["cases"]["rare"].number_at("speedup"), 1.3, 0.001);
  EXPECT_THAT(text_of(outcome.findings()), AllOf(HasSubstr("no longer held out"), HasSubstr("slower: rare")));
  EXPECT_NEAR(outcome.stage("train")["metrics"]["cases"].items().at(1).number_at("share"), 0.5, 0.01);
  EXPECT_THAT(read_file(path("work/report.html")), HasSubstr("on each case"));
  EXPECT_EQ(run({"--reuse-profiles", "store"}).with_status("ran"), "");
}

TEST_F(AutoWithASlowCase, InstallsTheOwnBuildIfTrainingDoesNotCureIt) {
  plant_loss("");
  const Outcome outcome = run();
  EXPECT_EQ(chosen(outcome), "as-is");
  EXPECT_THAT(text_of(outcome.findings()), HasSubstr("pgo is slower than as-is on rare: 0.900x"));
}

TEST_F(AutoWithASlowCase, ACaseThatFailsInTrainingCostsNoCandidateAndRedoForgetsIt) {
  plant_loss("return 1;");
  const Outcome outcome = run();
  EXPECT_EQ(outcome.stage("train").text_at("status"), "ran");
  edit("app.c", "? 90 : 130", "? 130 : 130");
  EXPECT_EQ(run({"--redo", "train"}).stage("train")["metrics"]["cases"].items().size(), 1);
}

TEST_F(Auto, MinSpeedupHoldsForWhatIsInstalled) {
  add_to_project(
      "if(CMAKE_C_COMPILER_ID STREQUAL GNU)\n  target_compile_options(app PRIVATE -fstack-protector-all)\nendif()");
  race(R"({"stages": {"benchmark": {"gates": {"min_speedup": 1.3}}}})");
  EXPECT_TRUE(stops(run(), 4, "install-differs"));
}

TEST_F(Auto, DropsACandidateThatLosesHardening) {
  add_to_project(
      "if(CMAKE_C_COMPILER_ID STREQUAL GNU)\n  target_compile_options(app PRIVATE -fstack-protector-all)\nendif()");
  const Outcome outcome = run();
  EXPECT_EQ(chosen(outcome), "pgo");
  EXPECT_THAT(outcome.err, HasSubstr("lacks the property stack protector"));
}

TEST_F(Auto, DropsACandidateThatFailsATestWhichTheOwnBuildPasses) {
  write("check.c", "int main(void) { return __GNUC__ < 5; }\n");
  add_to_project(
      "enable_testing()\nadd_executable(check check.c)\nadd_test(NAME picky COMMAND check)\nadd_test(NAME hopeless "
      "COMMAND false)");
  const Outcome outcome = run();
  EXPECT_EQ(chosen(outcome), "pgo");
  EXPECT_THAT(outcome.err, HasSubstr("fails on the result: picky\n"));
}

TEST_F(Auto, AStageThatAnotherNeedsCannotDropOut) {
  add_code("#ifdef OPTIMIZED\n#error not today\n#endif");
  race(R"({"stages": {"check": {"kind": "test", "of": "pgo", "workload": "test"}}})");
  EXPECT_TRUE(stops(run(), 1, "build-failed"));
}

TEST_F(Auto, KeepsTheProjectsOwnOptimizedBuildType) {
  add_to_project("if(NOT CMAKE_BUILD_TYPE)\n  set(CMAKE_BUILD_TYPE MinSizeRel CACHE STRING \"\" FORCE)\nendif()");
  ASSERT_TRUE(passes(run({"--until", "as-is"})));
  EXPECT_THAT(read_file(path("work/stages/as-is/build/compile_commands.json")), HasSubstr(" -Os "));
  edit("CMakeLists.txt", "MinSizeRel", "Debug");
  ASSERT_TRUE(passes(run({"--until", "as-is"})));
  EXPECT_THAT(read_file(path("work/stages/as-is/build/compile_commands.json")), HasSubstr(" -O3 "));
}

TEST_F(Auto, TakesTheShellsFlagsAndLeavesGccsOwnOutForClang) {
  add_code("printf(\"%d\\n\", FROM_THE_SHELL);");
  const Environment env{{"CFLAGS", "-fipa-pta -Werror -Wno-stringop-truncation"},
                        {"CPPFLAGS", "-DFROM_THE_SHELL=4711"}};
  EXPECT_THAT(driver({"plan", "recipe.json"}, env).out, HasSubstr("env CPPFLAGS=-DFROM_THE_SHELL=4711"));
  EXPECT_EQ(chosen(run({}, env)), "clang-pgo");
  EXPECT_THAT(shell("work/install/bin/app"), HasSubstr("4711"));
  ASSERT_EQ(driver({"bundle", "--work-dir", "work", "-o", "run.tar"}, env).status, 0);
  EXPECT_THAT(driver({"plan", "run.tar"}).out, HasSubstr("env CPPFLAGS=-DFROM_THE_SHELL=4711"));
}

}  // namespace
}  // namespace pgo
