#include "driver/util/pattern.hpp"
#include "driver/util/process.hpp"
#include "driver/util/shell.hpp"
#include "tests/unit/property.hpp"

namespace pgo {
namespace {

TEST(Text, SuggestsOnlyWhatIsNear) {
  EXPECT_EQ(nearest("worklaods", {"stages", "workloads"}), "workloads");
  EXPECT_EQ(nearest("TARGETS", {"targets", "gates"}), "targets");
  EXPECT_EQ(nearest("banana", {"stages", "workloads"}), std::nullopt);
}

TEST(Text, FormatsForPeople) {
  EXPECT_EQ(format_seconds(59.96), "1m 00s");
  EXPECT_EQ(format_seconds(7384), "2h 03m");
  EXPECT_EQ(format_bytes(3U << 29U), "1.5 GiB");
  EXPECT_EQ(counted(1234567, "count"), "1,234,567 counts");
  EXPECT_EQ(shorten("ééééé", 8), "éé...");
  EXPECT_EQ(printable("\x1b[1;31merror\x1b[0m\r\a"), "error");
}

TEST(Shell, SplittingUndoesJoining) {
  check_property([](const Strings& words) { RC_ASSERT(shell_split(shell_join(words)) == words); });
}

TEST(Shell, TheRealShellReadsQuotedTextBack) {
  const std::string text = "a 'b' \"c\" $HOME `x` \\ \n * é;";
  EXPECT_EQ(query_program({"/bin/sh", "-c", "printf %s " + shell_quote(text)}), text);
}

TEST(Shell, SplitsOperatorsOff) {
  EXPECT_THAT(shell_split(R"("$A" b\ c<in>out;d)"), ElementsAre("$A", "b c", "<", "in", ">", "out", ";", "d"));
}

TEST(Patterns, ReachTheEndOfAVeryLongLineThatIsNotUtf8) {
  const std::string line = std::string(1'000'000, '\xff') + " 1,250 requests/s";
  EXPECT_THAT(Pattern("^.* ([0-9,.]+) requests/s").find(line), ElementsAre(line, "1,250"));
}

TEST(Patterns, SayWhyTheyAreWrong) { EXPECT_THAT(Pattern("ready(?=!)").problem(), HasSubstr("(?=")); }

}  // namespace
}  // namespace pgo
