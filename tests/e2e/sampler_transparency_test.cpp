// A sampled program gets the same results from the kernel, and the same signals, as it does alone.
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

// The parameter says whether perf events are allowed. Without them the sampler has to interrupt threads.
class Transparency : public DriverTest, public testing::WithParamInterface<bool> {
 protected:
  void build(const std::string& program) const {
    shell(fmt::format("clang -O2 -pthread {0}/tests/projects/traced/{1}.c -lm -o {1}", SOURCE_ROOT, program));
  }

  // Like any command of a test, the sampler leads a process group of its own.
  Outcome sample(const Strings& command) const {
    Strings argv;
    if (!GetParam()) {
      build("forbid");
      argv = {"./forbid", "perf"};
    }
    fs::remove(path("totals"));
    append(argv, {fs::path(BUILD_ROOT) / "pgo-sampler", "perf.data", "3", "5", "forecast", "totals"});
    append(argv, command);
    return execute(argv);
  }

  uint64_t samples() const { return load_json(path("totals"))["bursts"].count(); }

  void expect_same_results(int seed, int rounds, const Strings& kinds) const {
    build("calls");
    Strings command{"./calls", std::to_string(seed), std::to_string(rounds)};
    append(command, kinds);
    const Outcome plain = execute(command);
    const Outcome sampled = sample(command);
    const auto expected = split_lines(plain.out);
    const auto results = split_lines(sampled.out);
    ASSERT_EQ(plain.status, 0);
    ASSERT_GE(expected.size(), static_cast<size_t>(rounds));
    EXPECT_EQ(sampled.status, 0) << sampled.err;
    for (size_t i = 0; i < std::min(expected.size(), results.size()); ++i)
      ASSERT_EQ(results[i], expected[i]) << "result " << i << " of seed " << seed;
    EXPECT_EQ(results.size(), expected.size());
    EXPECT_GT(samples(), 0);
  }

  void expect_signals(const std::string& manner, std::string_view expected) const {
    build("signals");
    EXPECT_EQ(execute({"./signals", manner}).out, expected);
    const Outcome sampled = sample({"./signals", manner});
    EXPECT_EQ(sampled.status, 0) << sampled.err;
    EXPECT_EQ(sampled.out, expected);
  }
};
INSTANTIATE_TEST_SUITE_P(Sampler, Transparency, testing::Bool(),
                         [](const auto& each) { return std::string(each.param ? "timer" : "interrupt"); });

TEST_P(Transparency, EveryResultOfManyKindsOfCallIsTheSame) {
  for (const int seed : {1, 2})
    expect_same_results(seed, 150, {"pipes", "sockets", "shorts", "files", "waits", "signals", "children", "sandbox"});
}

TEST_P(Transparency, NoTransferIsCutShort) { expect_same_results(3, 200, {"pipes", "sockets", "files"}); }

TEST_P(Transparency, NoBatchOfMessagesIsCutShort) {
  if (!GetParam() || execute({"perf", "record", "-e", "cpu-clock:u", "-o", "probe.data", "true"}).status != 0)
    GTEST_SKIP() << "only the stop timer keeps these calls whole, and it needs perf events";
  expect_same_results(4, 200, {"batches"});
}

TEST_P(Transparency, NoLongWaitEndsEarly) { expect_same_results(6, 60, {"naps"}); }

TEST_P(Transparency, AnIgnoredSignalEndsNoWait) { expect_same_results(7, 300, {"ignored"}); }

TEST_P(Transparency, NoCallIsMadeThatSeccompForbids) { expect_same_results(5, 60, {"sandbox"}); }

TEST_P(Transparency, ASignalToTheGroupArrivesOnce) { expect_signals("group", "50 50 50 50 50 50 50 50 50 "); }

TEST_P(Transparency, ASignalToTheSamplerAloneIsPassedOn) { expect_signals("leader", "1 1 1 1 1 1 1 1 1 "); }

TEST_P(Transparency, NoActionOrMaskIsReset) {
  expect_signals("actions", "0 1");
  EXPECT_GT(samples(), 0);
}

TEST_P(Transparency, APendingSigcontIsKept) { expect_signals("continues", "0 lost"); }

TEST_P(Transparency, TheCommandInheritsActionsAndMask) {
  const std::string start = "env --ignore-signal=CHLD,TRAP,INT --block-signal=USR1,SEGV";
  const std::string report = "grep -E '^Sig(Blk|Ign)' /proc/self/status";
  EXPECT_EQ(shell(fmt::format("{} {}/pgo-sampler perf.data 1 0 forecast totals {}", start, BUILD_ROOT, report)),
            shell(fmt::format("{} {}", start, report)));
}

}  // namespace
}  // namespace pgo
