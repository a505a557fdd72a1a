#include "driver/formats/function_list.hpp"

#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

TEST(FunctionList, HasTheLinesOfTheNameTheOpeningBraceAndTheStatements) {
  EXPECT_EQ(
      lines_in_ir("!5 = distinct !DISubprogram(name: \"f\", scope: !1, line: 10, type: !2, scopeLine: 13, unit: !0)\n"
                  "!6 = !DILocation(line: 15, column: 3, scope: !5)\n"),
      "0 f\n3 f\n5 f\n");
}

}  // namespace
}  // namespace pgo
