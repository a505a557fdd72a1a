#include "driver/formats/profile_counts.hpp"
#include "driver/report/github.hpp"
#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

TEST(FittingText, ALongFunctionNameKeepsItsOwnPart) {
  const std::string type = "std::pair<std::__cxx11::basic_string<char, std::char_traits<char>>, int>";
  EXPECT_EQ(brief_name("parse(int)"), "parse(int)");
  EXPECT_EQ(brief_name(fmt::format("std::_Rb_tree_iterator<{0}> Index<{0}>::find({0} const&) const", type)),
            "Index::find");
  EXPECT_EQ(brief_name(fmt::format("bool ns::operator< <{0}>({0})", type)), "ns::operator<");
  EXPECT_EQ(brief_name(fmt::format("Hash<{0}>::operator()({0})", type)), "Hash::operator()");
}

TEST(FittingText, AStepSummaryStaysWithinGitHubsLimit) {
  std::string report;
  for (int i = 0; i < 100'000; ++i) report += "| a row of a table |\n";
  const std::string summary = as_step_summary(report, 1000);
  EXPECT_LE(summary.size() + 1000, size_t{1} << 20U);
  EXPECT_THAT(summary.substr(summary.size() - 100), AllOf(HasSubstr("table |\n\n"), HasSubstr("report.html")));
  EXPECT_EQ(as_step_summary("short\n", 1000), "short\n");
}

}  // namespace
}  // namespace pgo
