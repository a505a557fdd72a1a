// What a benchmark compares, how it times, and what it says about the outcome.
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

class Benchmark : public DriverTest {
 protected:
  // Compares two plain builds, the second with a define.
  Outcome compare(const std::string& workload, const std::string& keys = "{}") const {
    Json changes = json(
        R"({"stages": {"instrumented": null, "train": null, "install": null, "pgo": {"profile": null, "lto": null, "flags": ["-DSECOND"]}}})");
    changes.member("workloads").set("test", json(workload));
    changes.member("stages").set("benchmark", json(keys));
    recipe("pgo", changes.dump());
    return run();
  }
};

TEST_F(Benchmark, DifferentOutputIsRejected) {
  edit("work.c", "unsigned sum = 1;", "#ifdef SECOND\n  ++times;\n#endif\n  unsigned sum = 1;");
  const std::string prints = R"({"run": ["${binary}", "work", "9"]})";
  EXPECT_TRUE(stops(compare(prints), 4, "output-differs", "stdout of test"));
  const Outcome allowed = compare(prints, R"({"gates": {"same_output": false}})");
  EXPECT_TRUE(passes(allowed));
  EXPECT_EQ(allowed.with_status("ran"), "");
  EXPECT_TRUE(stops(compare(R"({"shell": "\"$PGO_BINARY\" work 9 > \"$PGO_SCRATCH/a\"", "outputs": ["${scratch}/a"]})"),
                    4, "output-differs", "${scratch}/a"));
  EXPECT_TRUE(
      stops(compare(R"({"shell": "[ \"$(\"$PGO_BINARY\" work 0)\" = 1 ]"})"), 4, "output-differs", "fails where"));
}

TEST_F(Benchmark, OutputThatWaversOrNamesTheBinaryIsNoDifference) {
  EXPECT_TRUE(passes(compare(R"({"shell": "\"$PGO_BINARY\" work 9; date +%N"})"), {"unstable-output"}));
  EXPECT_TRUE(passes(compare(R"({"shell": "\"$PGO_BINARY\" work 9; echo \"$PGO_BINARY $PGO_SCRATCH\""})")));
  EXPECT_TRUE(stops(compare(R"({"run": ["true"]})"), 4, "wrong-binary", "never ran"));
}

// The second build prints 2 where the first prints 1.
class BenchmarkOfTwoResults : public Benchmark {
 protected:
  void SetUp() override {
    Benchmark::SetUp();
    write("app.c",
          "#include <stdio.h>\nint main(void) {\n#ifdef SECOND\nputs(\"2\");\n#else\nputs(\"1\");\n#endif\n}\n");
  }
};

TEST_F(BenchmarkOfTwoResults, ACoarseTimeIsNoDifference) {
  EXPECT_TRUE(passes(compare(R"sh({"shell": "echo took $(\"$PGO_BINARY\") s"})sh")));
}

TEST_F(BenchmarkOfTwoResults, AResultCountsBesideATime) {
  EXPECT_TRUE(
      stops(compare(R"sh({"shell": "echo result $(\"$PGO_BINARY\") in $(date +%N) ns"})sh"), 4, "output-differs"));
}

TEST_F(BenchmarkOfTwoResults, ManyDurationsAreData) {
  EXPECT_TRUE(stops(compare(R"sh({"shell": "seq -f \"%g lasts $(\"$PGO_BINARY\") s\" 20"})sh"), 4, "output-differs"));
}

TEST_F(BenchmarkOfTwoResults, ADirectoryElsewhereThatAnArgumentNamesIsCompared) {
  const TemporaryDirectory elsewhere;
  const std::string workload =
      fmt::format(R"({{"run": ["sh", "-c", "$0 > $1/result", "${{binary}}", "{}"]}})", elsewhere.path().string());
  EXPECT_TRUE(stops(compare(workload), 4, "output-differs", "result"));
}

TEST_F(BenchmarkOfTwoResults, AServerExcusesOnlyItsOwnCase) {
  const std::string server =
      R"({"serve": ["sh", "-c", "echo up; exec sleep 60"], "ready": {"log": "up"}, "client": ["${binary}"]})";
  EXPECT_TRUE(passes(compare(server)));
  EXPECT_TRUE(stops(compare(fmt::format(R"([{}, {{"run": ["${{binary}}"]}}])", server)), 4, "output-differs"));
  EXPECT_TRUE(stops(compare(server, R"({"gates": {"same_output": true}})"), 4, "output-differs"));
}

TEST_F(Benchmark, TheTimeOfTheBuildIsNoDifference) {
  write("app.c", "#include <stdio.h>\nint main(void) { puts(\"built \" __DATE__ \" \" __TIME__); }\n");
  add_to_project("add_custom_target(wait sleep 1.1)\nadd_dependencies(app wait)");
  recipe(
      "pgo",
      R"({"workloads": {"test": {"run": ["${binary}"]}}, "stages": {"instrumented": null, "train": null, "install": null,
      "pgo": {"profile": null, "lto": null, "flags": ["-DSECOND"], "after": ["baseline"]}}})");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_NE(execute({outcome.binary("baseline")}).out, execute({outcome.binary("pgo")}).out);
}

TEST_F(Benchmark, OutputThatNamesTheBaselinesTreeOnEverySideIsNoDifference) {
  EXPECT_TRUE(
      passes(compare(R"({"run": ["sh", "-c", "$0 work 9; echo $1", "${binary}", "${baseline.build}/include"]})")));
}

TEST_F(Benchmark, OutputsMayBeDirectoriesOrGlobsAndMayNameTheBinary) {
  EXPECT_TRUE(passes(compare(R"({"shell": "mkdir -p out; \"$PGO_BINARY\" work 9 > out/a; echo \"$PGO_BINARY\" > b.txt",
                                 "outputs": ["out", "b.t*"]})")));
}

TEST_F(Benchmark, ALossToBoltIsNamedEvenIfTheBaselineIsSlowerStill) {
  recipe("pgo-bolt", R"({"stages": {"install": null, "benchmark": {"rounds": 10}}, "workloads": {"test": {"shell":
      "\"$PGO_BINARY\" work 9; case $PGO_BUILD in */baseline/*) sleep 0.4;; */bolt/*) sleep 0.2;; esac"}}})");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome, {"below-speedup"}));
  EXPECT_THAT(outcome.err, HasSubstr("note[below-speedup] in benchmark: bolt is slower than pgo"));
}

TEST_F(Benchmark, AMissingSpeedupIsRejectedOnRequest) {
  const Outcome outcome =
      compare(R"({"run": ["${binary}", "work", "9"]})", R"({"rounds": 12, "gates": {"min_speedup": 50}})");
  EXPECT_TRUE(stops(outcome, 4, "below-speedup", "min_speedup is 50"));
  EXPECT_EQ(outcome.stage("benchmark")["metrics"]["pgo"]["rounds"].integer(), 12);
}

const Json& method_of(const Outcome& outcome) { return outcome.stage("benchmark")["details"]["method"]; }

TEST_F(Benchmark, TheClockFollowsFromWhatTheWorkloadDoes) {
  const auto method_for = [&](const std::string& workload) {
    const Outcome outcome = compare(workload);
    EXPECT_TRUE(passes(outcome));
    return fmt::format("{}: {}", method_of(outcome)["clock"].text(), method_of(outcome)["reason"].text());
  };
  EXPECT_THAT(method_for(R"({"run": ["${binary}", "work", "60000000"]})"), HasSubstr("cpu: the workload computes"));
  EXPECT_THAT(method_for(R"({"shell": "\"$PGO_BINARY\" work 9; sleep 0.3"})"), HasSubstr("wall: the workload waits"));
  // On a busy machine, their processor time takes the wall clock's place.
  EXPECT_THAT(method_for(R"({"run": ["${binary}", "threads", "30000000"]})"),
              testing::ContainsRegex("^wall: .*threads at once|^cpu: .*all threads"));
  EXPECT_THAT(method_for(R"({"shell": "\"$PGO_BINARY\" work 60000000 > result.txt"})"),
              HasSubstr("as the workload writes result.txt"));
}

TEST_F(Benchmark, SidesWithTemporaryFilesOfTheirOwnStillShareACore) {
  const Outcome outcome = compare(R"json({"shell": "f=$(mktemp); \"$PGO_BINARY\" work 60000000 > $f; rm $f"})json");
  ASSERT_TRUE(passes(outcome));
  EXPECT_THAT(method_of(outcome)["reason"].text(), Not(HasSubstr("writes")));
}

// Its client notes on how many cores it and the server may run, and makes every second run slow.
class NoisyServer : public Benchmark {
 protected:
  Outcome compare_servers(const std::string& check = "true") const {
    write("server.sh", "nproc > \"$PGO_SCRATCH/cores\"; exec \"$PGO_BINARY\" serve 0 \"$PGO_SCRATCH/port\"");
    write(".unwatched/client.sh", check + R"( || exit 1
echo $(nproc) $(cat "$PGO_SCRATCH/cores") >> .unwatched/cores
[ $(($(wc -l < .unwatched/cores) % 2)) = 0 ] && sleep 0.05 || sleep 0.25
"$PGO_BINARY" ask 9 "$PGO_SCRATCH/port" > "$PGO_SCRATCH/answer")");
    return compare(R"({"serve": ["sh", "server.sh"], "ready": {"log": "listening"},
                       "client": ["sh", ".unwatched/client.sh"], "outputs": ["${scratch}/answer"]})",
                   R"({"rounds": 3})");
  }
};

TEST_F(NoisyServer, IsTimedOnOneCoreWithItsClient) {
  const Outcome outcome = compare_servers();
  ASSERT_TRUE(passes(outcome));
  EXPECT_TRUE(method_of(outcome)["pins_server"].boolean());
  EXPECT_THAT(read_file(path(".unwatched/cores")), testing::EndsWith("1 1\n1 1\n1 1\n1 1\n1 1\n1 1\n"));
}

TEST_F(NoisyServer, ThatFailsOnOneCoreGetsThemAll) {
  const Outcome outcome = compare_servers("[ $(nproc) -gt 1 ]");
  ASSERT_TRUE(passes(outcome));
  EXPECT_FALSE(method_of(outcome)["pins_server"].boolean());
  EXPECT_THAT(method_of(outcome)["reason"].text(), HasSubstr("one core"));
}

TEST_F(Benchmark, SidesThatCollideOnALockFallBackToTakingTurns) {
  write(".unwatched/keep", "");
  const Outcome outcome =
      compare(R"({"shell": "mkdir .unwatched/lock && \"$PGO_BINARY\" work 60000000 && rmdir .unwatched/lock"})");
  ASSERT_TRUE(passes(outcome));
  EXPECT_THAT(method_of(outcome)["reason"].text(), HasSubstr("disturb each other"));
}

TEST_F(Benchmark, AScoreIsTakenFromTheOutputAndIsNoDifferenceInIt) {
  const std::string prints =
      R"({"shell": "\"$PGO_BINARY\" work 9; case $PGO_BUILD in */pgo/*) n=3,000;; *) n=2,000;; esac; echo $n requests/s"})";
  const Outcome outcome = compare(prints, R"({"score": {"pattern": "([0-9,]+) requests/s"}})");
  ASSERT_TRUE(passes(outcome));
  const Json& entry = outcome.stage("benchmark")["metrics"]["pgo"];
  EXPECT_NEAR(entry["speedup"].number(), 1.5, 1e-9);
  EXPECT_EQ(entry["verdict"].text(), "faster");
  EXPECT_NEAR(entry["score"].number(), 3000, 1e-6);
  EXPECT_THAT(read_file(path("work/report.md")), HasSubstr("✅"));

  const Outcome lower = compare(prints, R"({"score": {"pattern": "([0-9,]+) requests/s", "higher_is_better": false}})");
  EXPECT_EQ(lower.stage("benchmark")["metrics"]["pgo"]["verdict"].text(), "slower");
  EXPECT_THAT(read_file(path("work/report.md")), Not(HasSubstr("✅")));
  EXPECT_TRUE(
      stops(compare(prints, R"({"score": {"pattern": "([0-9]+) ms"}})"), 1, "workload-failed", "no positive figure"));

  const Outcome runs = driver({"compare", "--work-dir", "work"});
  EXPECT_THAT(runs.out, AllOf(HasSubstr("1.500x"), HasSubstr("0.667x"), HasSubstr("workload-failed"),
                              HasSubstr("stages.benchmark.score.higher_is_better: unset -> false")));
  EXPECT_EQ(
      driver({"compare", "--work-dir", "work", "--json", "--last", "2"}).json["runs"].items().at(0)["number"].count(),
      2);
}

TEST_F(Benchmark, ABudgetThatCannotBeKeptIsNamedBeforeTheRounds) {
  compare(R"({"shell": "\"$PGO_BINARY\" work 9; sleep 0.1"})");
  const Outcome outcome = run({"--budget", "0.2"});
  ASSERT_TRUE(passes(outcome, {"over-budget"}));
  EXPECT_LT(outcome.err.find("over budget"), outcome.err.find("timing by"));
  EXPECT_EQ(outcome.stage("benchmark")["metrics"]["pgo"]["rounds"].count(), 3);
}

TEST_F(Benchmark, TheReferenceCanBeTheProjectsDefaultBuildOrAShippedFile) {
  compare(R"({"run": ["${binary:app}", "work", "9"]})");
  const Outcome as_is = run({"--against", "as-is"});
  ASSERT_TRUE(passes(as_is));
  EXPECT_THAT(read_file(as_is.binary("as-is")), Not(HasSubstr("clang version")));
  EXPECT_THAT(as_is.stage("as-is")["flags"].items(), IsEmpty());
  for (const char* stage : {"baseline", "pgo"})
    EXPECT_EQ(as_is.stage("benchmark")["metrics"][stage]["against"].text(), "as-is");

  // The shipped program finds its library by its own place.
  shell(
      "mkdir -p old/bin old/lib; cc -shared -fPIC work.c -o old/lib/libwork.so; "
      "cc app.c server.c -Lold/lib -lwork -Wl,-rpath,'$ORIGIN/../lib' -o old/bin/other-name");
  EXPECT_TRUE(passes(run({"--against", "old/bin/other-name"})));
  shell("sed 's/sum = 1/sum = 2/' work.c > changed.c; cc app.c server.c changed.c -o old/bin/other-name");
  EXPECT_TRUE(stops(run({"--against", "old/bin/other-name"}), 4, "output-differs", "shipped"));
  EXPECT_TRUE(stops(run({"--against", "old/none"}), 2, "invalid-usage", "no such file"));
}

TEST_F(Benchmark, BoltWorksOnAProgramThatWasBuiltElsewhere) {
  recipe("bolt", R"({"stages": {"baseline": {"kind": "prebuilt", "binaries": {"app": "made-by-gcc"}},
                                "bolt": {"extra_flags": ["-reorder-functions=exec-count"]}}})");
  shell("cc -O2 *.c -o made-by-gcc");
  EXPECT_TRUE(stops(run(), 4, "no-relocations", "--emit-relocs"));
  shell("cc -O2 -fno-reorder-blocks-and-partition -Wl,-q *.c -o made-by-gcc");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_TRUE(is_bolted(outcome.binary("install")));
  EXPECT_THAT(read_file(path("work/commands.sh")),
              AllOf(HasSubstr("-split-all-cold"), HasSubstr("=exec-count"), Not(HasSubstr("cdsort"))));
}

// The score makes the gain nil whatever the clock says, so that the cause is always asked for.
class SmallGain : public DriverTest {
 protected:
  std::string cause_for(const std::string& code, const std::string& training, const std::string& test) const {
    write("app.c", "#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n#include \"sample.h\"\n" + code +
                       "\nint main(int argc, char** argv) { work(20000); act(atoi(argv[1])); puts(\"score 1\"); }\n");
    recipe("pgo",
           fmt::format(
               R"sh({{"stages": {{"install": null, "benchmark": {{"score": {{"pattern": "score (.*)"}}}}}}, "workloads":
      {{"train": {{"run": ["${{binary}}", "{}"]}}, "test": {{"run": ["${{binary}}", "{}"]}}}}}})sh",
               training, test));
    const Outcome outcome = run();
    EXPECT_TRUE(passes(outcome, {"small-gain"}));
    EXPECT_EQ(outcome.stage("benchmark")["metrics"]["pgo"]["verdict"].text(), "same");
    return text_of(outcome.findings());
  }
};

TEST_F(SmallGain, OfAWorkloadThatSleeps) {
  EXPECT_THAT(cause_for("void act(int n) { usleep(n); }", "1", "400000"), HasSubstr("of its time waiting"));
}

TEST_F(SmallGain, OfAWorkloadThatIsInMalloc) {
  const char* code =
      "void* volatile blocks[512];\n"
      "void act(int n) { while (n--) { free(blocks[n % 512]); blocks[n % 512] = malloc(2000 + n * 37 % 999); } }";
  EXPECT_THAT(cause_for(code, "10000", "4000000"), HasSubstr("in malloc and free"));
}

TEST_F(SmallGain, OfACompilerThatStartsOutBehindAndAProfileThatDoesHarm) {
  write("app.c", R"(#include <stdio.h>
#include <unistd.h>
#include "sample.h"
#if defined(HARM)
#define SCORE "6"
#elif defined(__clang__)
#define SCORE "9"
#else
#define SCORE "10"
#endif
int main(void) { work(20000); usleep(100000); puts("score " SCORE); }
)");
  recipe("pgo",
         R"sh({"stages": {"install": null, "as-is": {"kind": "build", "as_is": true}, "pgo": {"flags": ["-DHARM"]},
      "benchmark": {"of": ["baseline", "pgo"], "against": "as-is", "score": {"pattern": "score (.*)"}, "gates": {"same_output": false}}}})sh");
  const Outcome outcome = run();
  EXPECT_TRUE(passes(outcome, {"small-gain", "below-speedup"}));
  EXPECT_THAT(text_of(outcome.findings()), HasSubstr("baseline is only 0.90x as fast as as-is"));
  EXPECT_THAT(text_of(outcome.findings()), HasSubstr("slower than baseline, which has no profile: 0.67x"));
}

TEST_F(SmallGain, OfATrainingThatMissesTheHotCode) {
  const char* code =
      "volatile unsigned sum;\n__attribute__((noinline)) void forgotten(int n) { while (n--) sum = sum * 3 + 1; }\n"
      "void act(int n) { if (n > 9) forgotten(n); }";
  EXPECT_THAT(cause_for(code, "1", "200000000"), HasSubstr("the training never ran (forgotten)"));
  EXPECT_THAT(cause_for(code, "100", "200000000"), HasSubstr("the training fits"));
}

}  // namespace
}  // namespace pgo
