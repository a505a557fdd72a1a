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

}  // namespace
}  // namespace pgo
