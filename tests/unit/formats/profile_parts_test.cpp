#include "driver/formats/counter_text.hpp"
#include "driver/formats/profile_summary.hpp"
#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

using Parts = InDirectory;

TEST_F(Parts, OnlyTheFunctionWithOtherCountsChanges) {
  const ProfileParts before = parts_of_counter_text(write("a", ":ir\nmain\n1\n1\n5\n\n/src/a.c;f\n1\n1\n7\n\n"));
  const ProfileParts after = parts_of_counter_text(write("b", ":ir\nmain\n1\n1\n5\n\n/src/a.c;f\n1\n1\n8\n\n"));
  EXPECT_EQ(before.at("main"), after.at("main"));
  EXPECT_NE(before.at("f"), after.at("f"));
}

TEST_F(Parts, AFileWithoutASummaryIsLeftAlone) {
  const std::string text(1000, '\6');
  EXPECT_FALSE(round_summary(write("profile", text)).has_value());
  EXPECT_EQ(read_file(path("profile")), text);
}

TEST(RoundedCount, IsNeverLargerAndLosesAnEighthAtMost) {
  for (uint64_t count = 0; count < UINT64_MAX / 4; count = (count * 3) + 1) {
    EXPECT_LE(rounded_count(count), count);
    EXPECT_GE(rounded_count(count), count - (count / 8));
  }
  EXPECT_EQ(rounded_count(1'000'000), rounded_count(1'001'000));
}

}  // namespace
}  // namespace pgo
