// Work that the driver does not do twice.
#include "tests/support/any_build.hpp"

namespace pgo {
namespace {

class Savings : public AnyBuild {
 protected:
  // A kept object is linked into place, so a new inode means a new compile.
  std::string inode_of(const std::string& stage, const std::string& name) const {
    return shell(
        fmt::format("find work/stages/{}/build -name '*{}*.o' -printf '%i ' -exec ln {{}} held-$$ \\;", stage, name));
  }
};

class SavingsOnEachPair : public Savings, public testing::WithParamInterface<std::tuple<std::string, std::string>> {};

TEST_P(SavingsOnEachPair, NewCountsInOneFileLeaveTheOthersAsACleanRunMakesThem) {
  write_project(std::get<0>(GetParam()), std::get<1>(GetParam()));
  ASSERT_EQ(run().status, 0);
  const std::string untouched = inode_of("pgo", "work");
  ASSERT_NE(untouched, "");

  edit("project/main.c", "int main(int argc, char** argv) {",
       "int main(int argc, char** argv) {\n  if (argc > 7) return 3;");
  ASSERT_EQ(run().status, 0);
  EXPECT_EQ(inode_of("pgo", "work"), untouched);

  // Now the other file's counts change, and its code does not.
  edit("recipe.json", "20000", "20100");
  ASSERT_EQ(run().status, 0);
  EXPECT_NE(inode_of("pgo", "work"), untouched);
  const std::string after_reruns = read_file(path("work/install/bin/app"));
  remove_tree(path("work"));
  ASSERT_EQ(run().status, 0);
  EXPECT_TRUE(read_file(path("work/install/bin/app")) == after_reruns);
}

INSTANTIATE_TEST_SUITE_P(All, SavingsOnEachPair,
                         testing::Combine(testing::Values<std::string>("cmake", "make"),
                                          testing::Values<std::string>("clang", "gcc")));

TEST_F(Savings, NewCountsReachASourceWithAnUnusualEnding) {
  write_project("cmake", "clang");
  shell("mv project/sub/work.c project/sub/work.inc");
  edit("project/CMakeLists.txt", "sub/work.c)",
       "sub/work.inc)\nset_source_files_properties(sub/work.inc PROPERTIES LANGUAGE C)");
  ASSERT_EQ(run().status, 0);
  const std::string before = inode_of("pgo", "work");
  edit("recipe.json", "20000", "20100");
  ASSERT_EQ(run().status, 0);
  EXPECT_NE(inode_of("pgo", "work"), before);
}

TEST_F(Savings, BoltDoesNotDependOnFilesThatNoBuildReads) {
  fs::remove(path("CMakeLists.txt"));
  write("Makefile", "app: $(wildcard *.c)\n\t$(CC) -O2 $^ -o $@\n");
  write("doc/notes", "one");
  lean_recipe("bolt");
  ASSERT_TRUE(passes(run()));
  write("doc/notes", "two");
  EXPECT_EQ(run().stage("bolt")["status"].text(), "cached");
}

TEST_F(Savings, NorOnWhatTheProjectsTestsCompile) {
  fs::remove(path("CMakeLists.txt"));
  write("Makefile", "app: app.o work.o server.o\ncheck: test.o\nCFLAGS = -O2\n");
  write("test.c", "");
  recipe("bolt", R"({"stages": {"benchmark": null, "install": {"tests": true, "against": "baseline"}}})");
  ASSERT_TRUE(passes(run()));
  EXPECT_EQ(run().with_status("ran"), "");
}

TEST_F(Savings, AHeaderThatWasPutOffCanBeMadeAfterANewProfile) {
  write_project("cmake", "clang");
  append_file(path("project/CMakeLists.txt"), "target_precompile_headers(app PRIVATE <stdio.h>)\n");
  ASSERT_EQ(run().status, 0);
  edit("recipe.json", "20000", "20100");
  edit("project/main.c", "\"source1 \"", "__DATE__");
  const Outcome outcome = run();
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

TEST_F(Savings, WhatTheTrialInstallOfInitChangesIsBuiltAgain) {
  write_project("make", "gcc");
  write("project/after-install.sh", "strip app && touch left-over\n");
  ASSERT_EQ(driver({"init", "project", "-o", "first.json", "--work-dir", "work", "--train", "9", "-D",
                    "sdk=" + path("sdk").string()})
                .status,
            0);
  ASSERT_TRUE(is_file(path("work/stages/as-is/build/left-over")));
  ASSERT_EQ(driver({"run", "first.json", "--work-dir", "work", "--until", "as-is"}).status, 0);
  EXPECT_FALSE(is_file(path("work/stages/as-is/build/left-over")));
  EXPECT_THAT(shell("nm work/stages/as-is/build/app"), HasSubstr("T main"));
}

TEST_F(Savings, StagesShareWhatConfigureFoundAndEachHasItsOwnPaths) {
  write_project("autotools", "gcc");
  ASSERT_EQ(run().status, 0);
  EXPECT_THAT(glob_files(path("work/stages/pgo/logs"), "*configure*"), IsEmpty());
  EXPECT_THAT(read_file(path("work/stages/pgo/build/Makefile")),
              AllOf(HasSubstr("stages/pgo/"), Not(HasSubstr("stages/instrumented/"))));
  ASSERT_EQ(run({"--redo", "pgo"}).status, 0);
  EXPECT_THAT(glob_files(path("work/stages/pgo/logs"), "*configure*"), Not(IsEmpty()));
}

class FailedFirstBuild : public Savings, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    Savings::SetUp();
    write_project(GetParam(), "gcc");
    edit("project/sub/work.c", "unsigned work(", "unsigned misspelt(");
    ASSERT_NE(build().status, 0);
    edit("project/sub/work.c", "unsigned misspelt(", "unsigned work(");
  }
  Outcome build() const { return run({"--until", "instrumented"}); }
};

TEST_P(FailedFirstBuild, KeepsWhatItCompiled) {
  const std::string before = inode_of("instrumented", "main");
  ASSERT_NE(before, "");
  ASSERT_EQ(build().status, 0);
  EXPECT_EQ(inode_of("instrumented", "main"), before);
}

TEST_P(FailedFirstBuild, HidesNoHeaderThatHasAppearedSince) {
  write("sdk/stdlib.h", "#include_next <stdlib.h>\n#define atoi(text) 0\n");
  const Outcome outcome = build();
  ASSERT_EQ(outcome.status, 0);
  EXPECT_THAT(execute({outcome.binary("instrumented"), "9"}).out, testing::StartsWith("0 "));
}

INSTANTIATE_TEST_SUITE_P(All, FailedFirstBuild, testing::Values("cmake", "make", "meson"));

class InitOnEachSystem : public Savings, public testing::WithParamInterface<std::string> {};

TEST_P(InitOnEachSystem, ItsBuildServesAsTheUsersOwn) {
  write_project(GetParam(), "gcc");
  const Environment flags{{"CFLAGS", "-O2 -g1"}};
  ASSERT_EQ(driver({"init", "project", "-o", "first.json", "--work-dir", "work", "--train", "9", "-D",
                    "sdk=" + path("sdk").string(), "-D", "option=one"},
                   flags)
                .status,
            0);
  const Outcome outcome = driver({"run", "first.json", "--work-dir", "work", "--until", "as-is", "--json"}, flags);
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err, Not(HasSubstr("building")));
  EXPECT_THAT(execute({outcome.binary("as-is"), "9"}).out, HasSubstr("sdk1"));
}

INSTANTIATE_TEST_SUITE_P(All, InitOnEachSystem, testing::Values("make", "autotools", "meson"));

}  // namespace
}  // namespace pgo
