// How a run spends its cores, its memory, its disk and its time.
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

class Budget : public DriverTest {
 protected:
  // A compile of work.c in the first build lasts until `condition` holds, in a shell. Each compile logs its start and
  // its end.
  void two_builds(const std::string& condition, const std::string& second = "") const {
    fs::create_directories(path(".log"));
    write_script("slow", fmt::format(R"sh(cd '{}'
echo start >> .log/jobs
case "$OLDPWD $*" in *first*work.c*) for _ in $(seq 600); do {} && break; sleep 0.1; done;; *) sleep 0.2;; esac
echo end >> .log/jobs
cd "$OLDPWD" && exec "$@")sh",
                                     path().string(), condition));
    write("recipe.json", fmt::format(R"({{"version": 1, "writable": [".log"],
      "project": {{"targets": ["app"], "launcher": "{}", "share_front_end": false}},
      "stages": {{"first": {{"kind": "build"}}, "second": {{"kind": "build", {}}}}}}})",
                                     path("slow").string(), second));
  }

  std::string most_jobs_at_once() const {
    return shell("awk '{ n += $1 == \"start\" ? 1 : -1; if (n > most) most = n } END { print most }' .log/jobs");
  }
};

TEST_F(Budget, ASecondBuildFillsTheIdleCoreAndNoMore) {
  two_builds("[ -f work/stages/second/record.json ]");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_THAT(outcome.err, testing::ContainsRegex("second: starting beside first.*second: done.*first: done"));
  EXPECT_EQ(most_jobs_at_once(), "2\n");
  EXPECT_EQ(run().with_status("cached"), "first second");
}

TEST_F(Budget, OfTwoFailuresTheEarlierStagesIsReported) {
  append_file(path("work.c"), "mistake\n");
  two_builds("grep -qs 'build stopped' work/stages/second/logs/build.log");
  const Outcome outcome = run();
  EXPECT_TRUE(stops(outcome, 1, "build-failed", "mistake"));
  EXPECT_THAT(outcome.err, HasSubstr("second: starting beside first"));
  EXPECT_EQ(outcome.with_status("failed"), "first");
}

TEST_F(Budget, BuildsThatWriteIntoTheSourceDoNotSeeEachOthersFiles) {
  add_to_project(R"(file(WRITE ${CMAKE_SOURCE_DIR}/place.h "const char* place = \"${STAGE}\";"))");
  append_file(path("work.c"), "#include \"place.h\"\n");
  two_builds("[ -f work/stages/second/record.json ]", R"("defines": {"STAGE": "of the second"})");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_THAT(read_file(outcome.binary("second")), HasSubstr("of the second"));
  EXPECT_THAT(read_file(outcome.binary("first")), Not(HasSubstr("of the second")));
}

TEST_F(Budget, MemoryBoundsTheJobs) {
  two_builds("sleep 0.2");
  ASSERT_TRUE(passes(run({"--memory", "1.5G", "--until", "first"})));
  EXPECT_EQ(most_jobs_at_once(), "1\n");
  EXPECT_TRUE(stops(run({"--memory", "14"}), 2, "invalid-usage", "14G"));
}

TEST_F(Budget, MemoryDecidesBoltsMethod) {
  lean_recipe(
      "bolt",
      R"({"workloads": {"train": {"run": ["${binary}", "work", "40000000"]}}, "stages": {"bolt-train": {"method": "auto"}}})");
  const Outcome first = run({"--memory", "64M"});
  ASSERT_EQ(first.status, 0) << first.err;
  EXPECT_NE(first.stage("bolt-train")["metrics"]["method"].text(), "instrument");
}

TEST_F(Budget, AShortDiskAndAPackedDirectoryKeepTheFinishedStages) {
  recipe("pgo", R"({"stages": {"benchmark": null, "pgo": {"resources": {"disk_gib": 900000}}}})");
  ASSERT_TRUE(passes(run({"--until", "pgo"}), {"low-resources"}));
  EXPECT_THAT(glob_files(path("work/stages/baseline"), "**/app.dir/*.o"), IsEmpty());
  ASSERT_EQ(driver({"pack", "--work-dir", "work", "-o", "work.tar.gz"}).status, 0);
  // The next job has a fresh checkout.
  shell("rm -r work && tar -xf work.tar.gz && touch *.c CMakeLists.txt");
  EXPECT_EQ(run().with_status("ran"), "install");
  edit("app.c", "\"%u\\n\", work(times)", "\"new %u\\n\", work(times)");
  ASSERT_EQ(run().status, 0);
  EXPECT_THAT(shell("work/install/bin/app work 1"), testing::StartsWith("new "));
}

TEST_F(Budget, TheSmokeTestTakesTheQuickestCaseAndASlowOneIsNotRepeated) {
  recipe("bolt", R"({"stages": {"benchmark": null}, "workloads": {"train": [
    {"shell": "\"$PGO_BINARY\" work 50000; sleep 1; echo slow $PGO_BINARY >> runs"},
    {"shell": "\"$PGO_BINARY\" work 500; case $PGO_BINARY in */bolt/*) sleep 2;; esac; echo quick $PGO_BINARY >> runs"}]}})");
  ASSERT_TRUE(passes(run()));
  EXPECT_EQ(shell("grep -e /bolt/ -e /install/ runs | cut -d ' ' -f 1"), "quick\n");
}

TEST_F(Budget, AShortSmokeTestThatHangsFails) {
  write("hang.sh", "#!/bin/sh\n\"$1\" work 50000\ncase $1 in */bolt/*) sleep 100;; esac\n");
  shell("chmod +x hang.sh");
  lean_recipe("bolt",
              R"({"workloads": {"train": {"run": ["./hang.sh", "${binary}"], "repeatable": true, "timeout": 8}}})");
  EXPECT_TRUE(stops(run(), 4, "broken-binary"));
}

class Atomics : public OnEachLlvm {
 protected:
  static bool has_atomics(const Outcome& outcome) {
    return contains(read_file(fs::path(outcome.stage("instrumented")["directory"].text()) / "build.ninja"),
                    "-fprofile-update=atomic");
  }
};
RUN_ON_EACH_LLVM(Atomics);

TEST_P(Atomics, AreLeftOutUntilThreadsOrForksTurnUp) {
  // The first try sees one thread, since the others come only with instrumentation.
  const auto train = [&](const char* manner) {
    recipe("pgo", fmt::format(R"({{"workloads": {{"train": {{"shell":
      "case $PGO_BUILD in *instrumented*) m={};; *) m=work;; esac; \"$PGO_BINARY\" $m 50000"}}}}}})",
                              manner));
    remove_tree(path("work/stages/baseline/tried"));
    return run({"--until", "train", "--redo", "baseline", "--redo", "instrumented"});
  };
  const Outcome alone = train("_exit");
  ASSERT_TRUE(passes(alone));
  EXPECT_FALSE(has_atomics(alone));
  EXPECT_EQ(calls(alone.profile("train")), 50000);
  for (const char* manner : {"threads", "children"}) {
    const Outcome together = train(manner);
    ASSERT_TRUE(passes(together));
    EXPECT_THAT(together.err, HasSubstr("so it is built again")) << manner;
    EXPECT_TRUE(has_atomics(together));
    EXPECT_EQ(calls(together.profile("train")), 200000);
  }
}

}  // namespace
}  // namespace pgo
