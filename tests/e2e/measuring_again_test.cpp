// A benchmark is spared only if nothing has changed that its workload could notice.
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

// Its build also makes a manual and a table.
class MeasuringAgain : public DriverTest, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    DriverTest::SetUp();
    shell("mkdir doc && echo one > manual.in && echo one > table.in");
    write("Makefile", "app:\n\t$(CC) -O2 *.c -o $@\n");
    generate("manual.in", "manual.sorted");
    generate("table.in", "table.txt");
  }

  void generate(const std::string& from, const std::string& to) const {
    add_to_project(fmt::format("configure_file({} {})", from, to));
    append_file(path("Makefile"), fmt::format("app: {1}\n{1}:\n\tcp {0} $@\n", from, to));
  }

  // The script runs before the program, and the recipe names nothing but the argument.
  void measure_with(const std::string& script, const std::string& argument = "none") const {
    write_script("measure", script + "\nexec \"$PGO_BINARY\" work 1000");
    Json recipe = json(R"({"version": 1, "toolchain": "gcc", "project": {"targets": ["app"]},
        "stages": {"a": {"kind": "build"}, "b": {"kind": "build"},
        "benchmark": {"kind": "benchmark", "of": "b", "against": "a", "workload": "test", "rounds": 3,
                      "gates": {"max_slowdown": false}}}})");
    recipe.member("project").set("system", GetParam());
    recipe.member("workloads").member("test").set("run", Strings{"./measure", argument});
    write("recipe.json", recipe.dump());
    ASSERT_TRUE(is_measured());
    ASSERT_FALSE(is_measured());
  }

  bool is_measured() const {
    const Outcome outcome = run();
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.stage("benchmark")["status"].text() == "ran";
  }
};

INSTANTIATE_TEST_SUITE_P(All, MeasuringAgain, testing::Values("cmake", "make"));

TEST_P(MeasuringAgain, NotForFilesThatTheWorkloadDoesNotRead) {
  write_script("release.sh", "echo one");
  measure_with(R"(cat "$PGO_BUILD"/table.*xt)");
  write("manual.in", "two");
  write("doc/new", "");
  write_script("release.sh", "echo two");
  EXPECT_EQ(run().with_status("ran"), "a b");
}

TEST_P(MeasuringAgain, ForAGeneratedFileThatItReads) {
  measure_with(R"(cat "$PGO_BUILD"/table.*xt)");
  write("table.in", "two");
  EXPECT_TRUE(is_measured());
}

TEST_P(MeasuringAgain, ForAGeneratedFileThatItRewrites) {
  measure_with(R"(printf x 1<> "$PGO_BUILD"/table.txt)");
  write("table.in", "two");
  EXPECT_TRUE(is_measured());
}

TEST_P(MeasuringAgain, ForAGeneratedFileThatItHadLookedForInVain) {
  measure_with(R"(cat "$PGO_BUILD"/more.txt 2> /dev/null)");
  generate("table.in", "more.txt");
  EXPECT_TRUE(is_measured());
}

TEST_P(MeasuringAgain, ForAFileBehindALinkThatTheBuildMakes) {
  const TemporaryDirectory elsewhere;
  write_file(elsewhere.path() / "input", "one");
  add_to_project(fmt::format("file(CREATE_LINK {} ${{CMAKE_BINARY_DIR}}/data SYMBOLIC)", elsewhere.path().string()));
  append_file(path("Makefile"), fmt::format("app: data\ndata:\n\tln -s {} $@\n", elsewhere.path().string()));
  measure_with(R"(cat "$PGO_BUILD"/data/input)");
  write_file(elsewhere.path() / "input", "two");
  EXPECT_TRUE(is_measured());
}

TEST_P(MeasuringAgain, ForAnyNewFileInADirectoryThatItTakesWhole) {
  write("corpus/a.txt", "");
  fs::create_directory(path("corpus/empty"));
  measure_with("find corpus -type f -exec cat {} +");
  for (const char* name : {"corpus/b.json", "corpus/empty/c", "corpus/more/d"}) {
    write(name, "");
    EXPECT_TRUE(is_measured()) << name;
  }
}

TEST_P(MeasuringAgain, ForANewSubdirectoryWithTheKindOfFileThatItPicks) {
  shell("mkdir corpus && touch corpus/a.txt corpus/README");
  measure_with("find corpus -name '*.txt' -exec cat {} +");
  write("corpus/run.log", "");
  EXPECT_FALSE(is_measured());
  write("corpus/more/b.txt", "");
  EXPECT_TRUE(is_measured());
}

TEST_P(MeasuringAgain, NotForWhatEachSideWritesInItsOwnTree) { measure_with("echo same > \"$1\"", "${build}/out.txt"); }

TEST_P(MeasuringAgain, WhatEachSideWritesThereIsCompared) {
  measure_with("echo same > \"$1\"", "${build}/out.txt");
  edit("measure", "echo same", "basename \"${PGO_BUILD%/*}\"");
  fs::permissions(path("measure"), fs::perms::owner_all);
  EXPECT_TRUE(stops(run(), 4, "output-differs", "${build}/out.txt"));
}

// Its tree has a copy of the source.
class MeasuringAgainWithMake : public MeasuringAgain {};
INSTANTIATE_TEST_SUITE_P(All, MeasuringAgainWithMake, testing::Values("make"));

TEST_P(MeasuringAgainWithMake, ForANamedFileThatWasMissing) {
  measure_with("cat \"$1\" 2> /dev/null", "${build}/app.conf");
  write("app.conf", "");
  EXPECT_TRUE(is_measured());
}

TEST_P(MeasuringAgainWithMake, ForTheOriginalOfAFileThatItRewrites) {
  write("test.db", "one");
  measure_with(R"(printf x 1<> "$PGO_BUILD"/test.db)");
  write("test.db", "two");
  EXPECT_TRUE(is_measured());
}

}  // namespace
}  // namespace pgo
