#include <fcntl.h>
#include <pty.h>

#include "driver/build_system/wrapped/command_count.hpp"
#include "driver/report/display.hpp"
#include "driver/report/summary.hpp"
#include "driver/tools/runner.hpp"
#include "driver/util/process.hpp"
#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

using Terminal = InDirectory;

void show_a_build(Display& display) {
  display.stage_started("pgo", 4, 8, "train.js changed");
  display.activity("building");
  Process::wait({}, 0.15);
  display.advance(3, 300);
  display.tick();
}

TEST_F(Terminal, WithoutOneThereArePlainLinesAndAHeartbeat) {
  const Descriptor file(path("log"), O_WRONLY | O_CREAT);
  Display display(file.get(), false, 0.1);
  show_a_build(display);
  EXPECT_THAT(read_file(path("log")), testing::MatchesRegex("\\[4/8\\] pgo: train.js changed\n\\[4/8\\] pgo: building\n"
                                                            "\\[4/8\\] pgo: building 3/300, .*, about .* left\n"));
}

TEST_F(Terminal, AStageThatRanUnseenKeepsItsTime) {
  const Descriptor file(path("log"), O_WRONLY | O_CREAT);
  Display display(file.get(), false, 0);
  const Stopwatch start;
  Process::wait({}, 0.25);
  display.stage_started("pgo", 4, 8, "first run");
  display.stage_runs_since(start);
  display.tick();
  EXPECT_GE(std::stod(std::string(between(read_file(path("log")), "starting, ", " s"))), 0.2);
}

TEST_F(Terminal, AStepWithoutACountSaysWhatItIsBusyWith) {
  const Descriptor file(path("log"), O_WRONLY | O_CREAT);
  Display display(file.get(), false, 0.1);
  display.stage_started("pgo", 4, 8, "first run");
  display.activity("building");
  Runner runner(path("logs"), display, 1);
  fs::create_directory(path("part"));
  const Command build{
      {"sh", "-c", "cd part && for _ in $(seq 30); do grep -q 'sleep in' ../log || sleep 1; done"}, {}, path()};
  runner.confined({path("outside"), {path()}}, [&] { runner.require("build", build); });
  EXPECT_THAT(read_file(path("log")), HasSubstr(": sleep in part\n"));
}

TEST_F(Terminal, AWrappedBuildCountsItsCommandsAgainstThoseOfAnotherStage) {
  const auto count_in = [&](const std::string& stage, std::string_view commands) {
    const Descriptor file(path("log"), O_WRONLY | O_CREAT | O_TRUNC);
    Display display(file.get(), true);
    display.stage_started(stage, 1, 2, "first run");
    CommandCount count(fresh_directory(path("stages") / stage), display);
    append_file(WrapperSettings{path("stages") / stage}.log(), commands);
    count.detail("cc1");
    Process::wait({}, 0.15);
    count.tick();
    count.keep_total();
    return read_file(path("log"));
  };
  EXPECT_THAT(count_in("first", "a\nb\nc\n"), HasSubstr("command 3, cc1"));
  EXPECT_THAT(count_in("second", "a\n"), HasSubstr("command 1 of about 3, cc1"));
}

TEST_F(Terminal, AnActivityThatGoesOnIsLoggedOnce) {
  const Descriptor file(path("log"), O_WRONLY | O_CREAT);
  Display display(file.get(), false);
  for (const char* activity : {"configuring", "configuring", "building"}) display.activity(activity);
  EXPECT_EQ(read_file(path("log")), "configuring\nbuilding\n");
}

TEST_F(Terminal, TheLiveLineHasABarAndIsWipedBeforeOtherText) {
  const Descriptor file(path("log"), O_WRONLY | O_CREAT);
  Display display(file.get(), true);
  show_a_build(display);
  display.note("hello");
  EXPECT_THAT(read_file(path("log")),
              AllOf(HasSubstr("building [------------] 3/300"), testing::EndsWith("left\r\x1b[Khello\n")));
}

TEST_F(Terminal, NoColorIsHeeded) {
  int ours = -1;
  int theirs = -1;
  ASSERT_EQ(openpty(&ours, &theirs, nullptr, nullptr, nullptr), 0);
  const Descriptor one_end(ours);
  const Descriptor other_end(theirs);
  setenv("TERM", "xterm", 1);
  unsetenv("NO_COLOR");
  EXPECT_THAT(Style::of(theirs).red("x"), HasSubstr("\x1b["));
  setenv("NO_COLOR", "1", 1);
  EXPECT_EQ(Style::of(theirs).red("x"), "x");
}

TEST(Speedups, AreClaimedOnlyWhenTheIntervalExcludesOne) {
  EXPECT_EQ(describe_speedup({1.22, 1.19, 1.25}), "1.22x faster (95%: 1.19 to 1.25)");
  EXPECT_EQ(describe_speedup({1.04, 0.99, 1.09}), "unclear: 1.04x (95%: 0.99 to 1.09)");
  EXPECT_EQ(describe_speedup({1.004, 0.996, 1.012}), "same: 1.004x (95%: 0.996 to 1.012)");
  EXPECT_THAT(describe_speedup({0.9, 0.85, 0.95}), testing::StartsWith("slower"));
}

TEST(Summary, TheWorstCaseMayBeAShortOneIfItIsMeasurablySlower) {
  const auto side = [](const char* name, double long_case, double short_case) {
    return MeasuredSide{.stage = name,
                        .seconds = std::vector(10, long_case + short_case),
                        .case_seconds = {{"long", std::vector(10, long_case)}, {"short", std::vector(10, short_case)}}};
  };
  RunResult result{"app", "/work"};
  result.stages = {{.name = "benchmark",
                    .kind = "benchmark",
                    .status = Status::ran,
                    .outputs = {.measurement = Measurement{{side("as-is", 1, 0.015), side("pgo", 0.8, 0.016)}, {}}}},
                   {.name = "install",
                    .kind = "install",
                    .status = Status::ran,
                    .outputs = {.installation = Installation{.prefix = "/opt", .chosen = "pgo"}}}};
  EXPECT_THAT(format_summary(result, Style{}), HasSubstr("Its worst case is short, at 0.94x"));
}

}  // namespace
}  // namespace pgo
