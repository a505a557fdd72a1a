#include "stages/install/project_tests.hpp"

#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

TEST(ProjectTests, FailuresAreNamedByCtest) {
  EXPECT_THAT(
      failed_tests_in("The following tests did not run:\n\t  1 - off (Disabled)\n\nThe following tests FAILED:\n"
                      "\t  2 - two words (Failed)\n\t 13 - crash (SEGFAULT)\n"),
      ElementsAre("crash", "two words"));
}

TEST(ProjectTests, FailuresAreNamedByMesonAndAutomake) {
  EXPECT_THAT(failed_tests_in("1/3 app:unit / good   OK    0.01s\n2/3 app:unit / bad    FAIL   0.01s   exit status 1\n"
                              "PASS: fine.sh\nXFAIL: known.sh\nFAIL: broken.sh\n# FAIL:  1\n"),
              ElementsAre("app:unit / bad", "broken.sh"));
}

TEST(ProjectTests, AnyOtherLogIsKnownByItsLinesAboutFailures) {
  EXPECT_THAT(
      failures_told_in("cc -o test_failure t.c\npass one\nFAIL two (0.25 s)\nnot ok 3 - three\n"
                       "run.sh: line 4: 31337 Segmentation fault ./app\nmake: *** [Makefile:9: test] Error 1\n"),
      testing::UnorderedElementsAre("FAIL two (# s)", "not ok 3 - three", "make: *** [Makefile:9: test] Error 1",
                                    "run.sh: line 4: # Segmentation fault ./app"));
}

TEST(ProjectTests, FewerFailuresAreNoNewOnes) {
  const auto of_two = failures_told_in("8 passed, 2 tests failed");
  EXPECT_THAT(failures_told_in("9 passed, 1 test failed"), testing::IsSubsetOf(of_two));
  EXPECT_THAT(failures_told_in("Passed: 7 Failed: 3"), testing::Not(testing::IsSubsetOf(of_two)));
  EXPECT_THAT(failures_told_in("test 2 failed"), ElementsAre("test 2 failed"));
}

TEST(ProjectTests, AnAssertionIsTheSameUnderBothCompilers) {
  const auto with_gcc = failures_told_in("t: t.c:4: main: Assertion `a' failed.");
  EXPECT_EQ(with_gcc, failures_told_in("t: t.c:4: int main(void): Assertion `a' failed."));
  EXPECT_NE(with_gcc, failures_told_in("t: t.c:5: main: Assertion `b' failed."));
}

}  // namespace
}  // namespace pgo
