// `bisect` on faults that were planted in files and functions.
#include <csignal>

#include "tests/support/planted_faults.hpp"

namespace pgo {
namespace {

using Bisect = PlantedFault;
constexpr int aborted = 128 + SIGABRT;

// Those that choose among files or functions, and not those that confirm a result or look for the pass.
size_t choices_in(const Outcome& outcome, const std::string& noun) {
  return static_cast<size_t>(
      std::ranges::count_if(split_lines(outcome.err), [&](auto line) { return contains(line, noun + "s: "); }));
}

TEST_F(Bisect, NamesOneFileOfAHundredUnderLto) {
  plant(lto_fault, 99, 57);
  write("recipe.json", R"({"version": 1, "project": {"targets": ["app"]},
      "workloads": {"test": {"run": ["${binary}", "check"]}},
      "stages": {"thin": {"kind": "build", "lto": "thin"}, "check": {"kind": "test", "of": "thin", "workload": "test"}}})");
  ASSERT_TRUE(stops(run(), 1, "workload-failed"));
  const Outcome found = bisect();
  ASSERT_EQ(found.status, 0) << found.err;
  EXPECT_EQ(found.json["culprit"]["change"].text(), "lto");
  EXPECT_THAT(found.json["culprit"]["files"].texts(), ElementsAre("parts/part57.c"));
  EXPECT_THAT(found.json["culprit"]["pass"].text(), HasSubstr(" on "));
  EXPECT_THAT(choices_in(found, "file"), AllOf(testing::Ge(6), testing::Le(9)));
  EXPECT_EQ(repeat(), aborted);

  ASSERT_TRUE(passes(run_with(found.json["cure"])));
  EXPECT_THAT(read_file(path("work/stages/thin/logs/build.log")), HasSubstr("[2/2] Linking"));
  EXPECT_EQ(shell("grep -lr --include='*.o' '^BC' work/stages/thin/build/CMakeFiles/app.dir | wc -l"), "99\n");
}

TEST_F(Bisect, NamesAPairOfFilesAndLeavesOutTheCallee) {
  llvm_ = 19;
  toolchain_ = "19";
  plant("int answer(void);\nint broken(void) { int x = answer(); return __builtin_constant_p(x); }\n", 14, 3);
  append_file(path("parts/part9.c"), "int answer(void) { return 42; }\n");
  recipe("pgo", R"({"params": {"KEY": {}}})");
  const Outcome failed = run({"--set", "KEY=leak-param"});
  ASSERT_TRUE(stops(failed, 4, "output-differs"));
  EXPECT_THAT(error_of(failed).fix, Not(HasSubstr("same_output")));
  const Outcome found = bisect();
  EXPECT_THAT(found.json["culprit"]["files"].texts(), ElementsAre("parts/part9.c", "parts/part3.c")) << found.err;
  EXPECT_LE(choices_in(found, "file"), 2 * (4 + 1));
  EXPECT_EQ(found.json["cure"].dump(), R"({"stages":{"pgo":{"exclude":{"lto":["parts/part9.c"]}}}})");
  EXPECT_LT(bisect().json["trials"].count(), found.json["trials"].count() / 2);

  ASSERT_EQ(driver({"bundle", "--work-dir", "work", "-o", "report.tar.gz"}).status, 0);
  shell("mkdir unpacked && tar xf report.tar.gz -C unpacked --strip-components=1");
  EXPECT_THAT(read_file(path("unpacked/reproducer/repeat.sh")), Not(HasSubstr("leak-param")));
  EXPECT_THAT(execute({path("unpacked/reproducer/repeat.sh")}).out,
              testing::ContainsRegex("< [0-9]+ 0\n---\n> [0-9]+ 1"));
  EXPECT_TRUE(passes(run_with(found.json["cure"])));
}

TEST_F(Bisect, NamesTheFunctionWhoseProfileIsToBlame) {
  plant(profile_fault);
  checked_recipe("pgo", "pgo", R"({"stages": {"pgo": {"lto": "off"}}})");
  ASSERT_TRUE(stops(run(), 1, "workload-failed"));
  const Outcome found = bisect();
  EXPECT_EQ(found.json["culprit"]["change"].text(), "profile") << found.err;
  EXPECT_THAT(found.json["culprit"]["files"].texts(), ElementsAre("parts/part1.c"));
  EXPECT_THAT(found.json["culprit"]["functions"].texts(), ElementsAre("never_run"));
  EXPECT_LE(choices_in(found, "function"), 5);
  EXPECT_EQ(found.json["cure"].dump(), R"({"stages":{"pgo":{"exclude":{"profile_functions":["never_run"]}}}})");
  EXPECT_EQ(repeat(), aborted);
  const Outcome cured = run_with(found.json["cure"]);
  ASSERT_TRUE(passes(cured));
  EXPECT_EQ(cured.stage("pgo")["metrics"].number_at("stale"), 0);
}

class BisectOnEachLlvm : public PlantedFault, public testing::WithParamInterface<int> {
 protected:
  BisectOnEachLlvm() { llvm_ = GetParam(); }
};
RUN_ON_EACH_LLVM(BisectOnEachLlvm);

TEST_P(BisectOnEachLlvm, NamesOneFunctionUnderBolt) {
  std::string many;
  for (int i = 0; i < 200; ++i) many += fmt::format("int other{0}(int x) {{ return x * {0}; }}\n", i);
  plant(bolt_fault + many);
  checked_recipe("bolt", "bolt");
  ASSERT_TRUE(stops(run(), 1, "workload-failed"));
  const Outcome found = bisect();
  EXPECT_EQ(found.json["culprit"]["change"].text(), "bolt") << found.err;
  EXPECT_THAT(found.json["culprit"]["functions"].texts(), ElementsAre("fragile"));
  EXPECT_THAT(choices_in(found, "function"), AllOf(testing::Ge(7), testing::Le(10)));
  EXPECT_EQ(repeat(), aborted);
  const Outcome cured = run_with(found.json["cure"]);
  ASSERT_TRUE(passes(cured));
  EXPECT_GE(cured.stage("bolt")["metrics"]["optimized_functions"].count(), 4);
}

TEST_F(Bisect, CopesWithACheckThatFailsOnlySometimes) {
  plant(lto_fault, 5, 2);
  write_script(
      "sometimes.sh",
      R"(echo >> runs; [ $(($(wc -l < runs) % 3)) = 1 ] || exec "$PGO_BINARY" work; exec "$PGO_BINARY" check)");
  write("recipe.json", R"({"version": 1, "project": {"targets": ["app"]},
      "workloads": {"test": {"run": ["./sometimes.sh"]}},
      "stages": {"thin": {"kind": "build", "lto": "thin"}, "check": {"kind": "test", "of": "thin", "workload": "test"}}})");
  ASSERT_TRUE(stops(run(), 1, "workload-failed"));
  const Outcome found = bisect();
  EXPECT_THAT(found.json["culprit"]["files"].texts(), ElementsAre("parts/part2.c")) << found.err;
  EXPECT_THAT(found.err, HasSubstr("times in a row"));
}

TEST_F(Bisect, NamesTheFileOnWhichTheCompilerCrashes) {
  plant("#ifdef __LLVM_INSTR_PROFILE_USE\n#pragma clang __debug crash\n#endif\nint broken(void) { return 0; }\n");
  checked_recipe("pgo", "pgo",
                 R"({"project": {"flags": ["-fno-crash-diagnostics"]}, "stages": {"pgo": {"lto": "off"}}})");
  ASSERT_TRUE(stops(run(), 1, "tool-crashed"));
  const Outcome found = bisect();
  EXPECT_THAT(found.json["culprit"]["files"].texts(), ElementsAre("parts/part1.c")) << found.err;
  EXPECT_NE(repeat(), 0);
  const Outcome cured = run_with(found.json["cure"]);
  ASSERT_TRUE(passes(cured));
  EXPECT_EQ(cured.stage("pgo")["metrics"].number_at("stale"), 0);
}

TEST_F(Bisect, NamesThePassWhereOnlyClangHasTheFault) {
  plant(
      "static int is_known(int x) { return __builtin_constant_p(x); }\n"
      "#ifdef __clang__\nint broken(void) { return is_known(1); }\n#else\nint broken(void) { return 0; }\n#endif\n");
  write("recipe.json", R"({"version": 1, "project": {"targets": ["app"]},
      "workloads": {"test": {"run": ["${binary}", "check"]}},
      "stages": {"plain": {"kind": "build"}, "check": {"kind": "test", "of": "plain", "workload": "test"}}})");
  ASSERT_TRUE(stops(run(), 1, "workload-failed"));
  const Outcome found = bisect();
  EXPECT_EQ(found.json["culprit"]["change"].text(), "compiler") << found.err;
  EXPECT_THAT(found.json["culprit"]["files"].texts(), ElementsAre("parts/part1.c"));
  EXPECT_THAT(found.json["culprit"]["pass"].text(), HasSubstr(" on "));
  EXPECT_GT(found.json["cure"]["stages"]["plain"]["exclude"]["passes"]["after"].count(), 0);
  EXPECT_TRUE(passes(run_with(found.json["cure"])));
}

TEST_F(Bisect, RefusesWhatItCannotAnswer) {
  plant("int broken(void) { return 0; }\n");
  checked_recipe("pgo", "pgo",
                 R"({"stages": {"check": {"workload": "no"}}, "workloads": {"no": {"shell": "exit 3"}}})");
  ASSERT_TRUE(passes(run({"--until", "instrumented"})));
  EXPECT_TRUE(stops(bisect(), 2, "invalid-usage", "nothing to bisect"));
  ASSERT_TRUE(stops(run(), 1, "workload-failed"));
  append_file(path("parts/part0.c"), "int more;\n");
  EXPECT_THAT(bisect().err, AllOf(HasSubstr("source-changed"), HasSubstr("part0.c")));
}

}  // namespace
}  // namespace pgo
