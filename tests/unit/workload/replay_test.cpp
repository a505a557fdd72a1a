#include "driver/workload/replay.hpp"

#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

TEST(Replay, TakesCompilesAndLinksOutOfNinjasLines) {
  const auto arguments = [](const char* line, bool links) {
    return parse_replay_line(line, {"/my llvm/clang", "/my llvm/clang++"}, links).value_or(ReplayStep{}).arguments;
  };
  const char* compile = R"(ccache "/my llvm/clang++" -DA=\"b\" -MD -MT a.o -MF a.o.d -o a.o -c /src/a.cpp)";
  const char* link = R"(: && "/my llvm/clang" -O3 a.o -o app libb.a && cd x && strip app)";
  EXPECT_THAT(arguments(compile, false), ElementsAre("/my llvm/clang++", "-DA=\"b\"", "-c", "/src/a.cpp"));
  EXPECT_THAT(arguments(link, true), ElementsAre("/my llvm/clang", "-O3", "a.o", "libb.a"));
  EXPECT_THAT(arguments(compile, true), IsEmpty());
  EXPECT_THAT(arguments(link, false), IsEmpty());
  EXPECT_THAT(arguments("cd /build && bin/tablegen -o a.inc", false), IsEmpty());
}

TEST(Replay, SpreadsItsLimitAndKeepsTheHalvesApart) {
  EXPECT_THAT(spread_selection(1000, "all", 4), ElementsAre(125, 375, 625, 875));
  EXPECT_THAT(spread_selection(5, "even", 0), ElementsAre(0, 2, 4));
  EXPECT_THAT(spread_selection(5, "odd", 10), ElementsAre(1, 3));
}

}  // namespace
}  // namespace pgo
