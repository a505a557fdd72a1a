#include "stages/benchmark/timing_method.hpp"

#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

using Clock = TimingMethod::Clock;

TimingMethod method_for(const Behaviour& behaviour, std::optional<Clock> requested = {}, const Case& only = {}) {
  return choose_timing_method({"test", {only}},
                              {.requested = requested, .behaviours = {{}, behaviour}, .usable_memory = 1000});
}

TEST(TimingMethod, OnlyWorkOnOneCoreIsTimedByTheProcessor) {
  EXPECT_EQ(method_for({}).describe(), "processor time on a shared core");
  EXPECT_EQ(method_for({.waiting = 0.3}).describe(), "wall time");
  EXPECT_EQ(method_for({.threads = 2}).describe(), "wall time");
  Case server;
  server.server.emplace();
  EXPECT_EQ(method_for({}, {}, server).describe(), "wall time");
}

TEST(TimingMethod, SidesThatMightCollideRunInTurn) {
  EXPECT_EQ(method_for({.shared = "uses a socket"}).describe(), "processor time");
  EXPECT_EQ(method_for({.peak_bytes = 600}).describe(), "processor time");
  Case writer;
  writer.outputs = {Template{{"out.txt"}}};
  EXPECT_THAT(method_for({}, {}, writer).reason, HasSubstr("writes out.txt"));
  writer.outputs = {Template{{Placeholder{Placeholder::Kind::scratch}, "/out.txt"}}};
  EXPECT_TRUE(method_for({}, {}, writer).shares_core);
}

TEST(TimingMethod, TheRecipesClockWinsButNeverSqueezesThreadsOntoOneCore) {
  EXPECT_EQ(method_for({}, Clock::wall).describe(), "wall time");
  EXPECT_EQ(method_for({.threads = 4}, Clock::cpu).describe(), "processor time");
}

}  // namespace
}  // namespace pgo
