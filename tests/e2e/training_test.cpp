// Exact counts, from programs that run as real ones do.

#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

std::string server_case(const std::string& more, const std::string& manner = "", int port = 0) {
  return fmt::format(R"({{"serve": ["${{binary}}", "serve", "{}", "${{scratch}}/port", "{}"],
                         "client": ["${{binary}}", "ask", "30000", "${{scratch}}/port"], {}}})",
                     port, manner, more);
}

constexpr const char* when_listening = R"("ready": {"log": "listening on port [0-9]+"})";

class Training : public OnEachLlvm {
 protected:
  // The one workload trains an instrumented build for PGO, and a plain one for BOLT.
  Outcome train(const std::string& workload, bool continuous = false, const Environment& env = {}) const {
    lean_recipe("bolt", fmt::format(R"({{"workloads": {{"train": {0}}}, "stages": {{
        "instrumented": {{"kind": "build", "instrument": "ir"}},
        "train": {{"kind": "train", "of": "instrumented", "workload": "train", "continuous": {1}}},
        "bolt-train": {{"continuous": {1}}}, "bolt": null}}}})",
                                    workload, continuous));
    return run({}, env);
  }
  void expect_calls(const Outcome& outcome, uint64_t expected) const {
    EXPECT_EQ(calls(outcome.profile("train")), expected) << outcome.err;
    EXPECT_EQ(calls(outcome.profile("bolt-train")), expected) << outcome.err;
  }
};
RUN_ON_EACH_LLVM(Training);

TEST_P(Training, ServersStoppedBySigtermAndBySigkill) {
  const int port = free_port();
  const Outcome outcome = train(
      fmt::format("[{}, {}]", server_case(when_listening),
                  server_case(fmt::format(R"("ready": {{"port": {}}}, "stop": "KILL", "repeat": 2)", port), "", port)));
  ASSERT_TRUE(passes(outcome));
  expect_calls(outcome, 90000);
}

TEST_P(Training, AServerThatIgnoresItsSignalIsKilledAfterItsGrace) {
  const Outcome outcome = train(server_case(std::string(when_listening) + R"(, "grace": 0.2)", "stubborn"));
  ASSERT_TRUE(passes(outcome, {"left-running"}));
  expect_calls(outcome, 30000);
}

TEST_P(Training, AServerThatSleepsOnAfterItsSignalIsWoken) {
  const int port = free_port();
  const Outcome outcome = train(server_case(fmt::format(R"("ready": {{"port": {}}})", port), "sleepy", port));
  ASSERT_TRUE(passes(outcome));
  expect_calls(outcome, 30000);
}

TEST_P(Training, AServerBehindAWrapperScript) {
  const Outcome outcome =
      train(fmt::format(R"({{"serve": ["sh", "-c", "\"$PGO_BINARY\" serve 0 \"$PGO_SCRATCH/port\"; echo never"], {},
      "client": ["${{binary}}", "ask", "30000", "${{scratch}}/port"]}})",
                        when_listening));
  ASSERT_TRUE(passes(outcome));
  expect_calls(outcome, 30000);
}

TEST_P(Training, ChildrenThatCallExit) {
  const Outcome outcome = train(R"({"run": ["${binary}", "children", "10000"]})", true);
  ASSERT_TRUE(passes(outcome));
  expect_calls(outcome, 40000);
}

TEST_P(Training, ADaemonThatOutlivesItsParent) {
  const Outcome outcome = train(R"({"run": ["${binary}", "daemon", "30000"]})");
  ASSERT_TRUE(passes(outcome));
  expect_calls(outcome, 30000);
}

TEST_P(Training, FourThreads) {
  const Outcome outcome = train(R"({"run": ["${binary}", "threads", "3000000"]})");
  ASSERT_TRUE(passes(outcome));
  expect_calls(outcome, 12000000);
}

TEST_P(Training, WeightedAndRepeatedCasesEachWithItsContribution) {
  write("amount", "7000");
  const Outcome outcome = train(R"([
      {"name": "heavy", "run": ["${binary}", "status7", "10000"], "exit_codes": [7], "weight": 5},
      {"name": "light", "run": ["${binary}", "stdin", "0"], "stdin": "amount", "repeat": 30, "parallel": true}])");
  ASSERT_TRUE(passes(outcome));
  expect_calls(outcome, 260000);
  for (const char* stage : {"train", "bolt-train"}) {
    const auto& cases = outcome.stage(stage)["metrics"]["cases"].items();
    ASSERT_EQ(cases.size(), 2);
    EXPECT_EQ(cases[0]["name"].text(), "heavy");
    EXPECT_NEAR(cases[0]["share"].number(), 50.0 / 260, 0.01);
    EXPECT_EQ(cases[1]["runs"].integer(), 30);
  }
}

TEST_P(Training, ManyCasesAreMergedInGroupsAndStillToldApart) {
  Strings cases;
  uint64_t expected = 0;
  for (uint64_t i = 0; i < 60; ++i) {
    const uint64_t weight = i < 40 ? 1 : 3;
    cases.push_back(fmt::format(R"({{"run": [{} "${{binary}}", "work", "{}"], "weight": {}, "parallel": {}}})",
                                i % 30 == 29 ? R"("env", "-i",)" : "", 1000 * (1 + (i % 2)), weight, i % 30 < 20));
    expected += 1000 * (1 + (i % 2)) * weight;
  }
  lean_recipe("pgo", fmt::format(R"({{"workloads": {{"train": [{}]}}, "stages": {{"pgo": null}}}})", join(cases, ",")));
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_EQ(calls(outcome.profile("train")), expected);

  const Json& metrics = outcome.stage("train")["metrics"];
  const auto& reported = metrics["cases"].items();
  ASSERT_EQ(reported.size(), 60);
  uint64_t total = 0;
  for (size_t i = 0; i < reported.size(); ++i) {
    EXPECT_EQ(reported[i]["samples"].count(), reported[i % 2]["samples"].count()) << i;
    total += reported[i]["samples"].count() * reported[i]["weight"].count();
  }
  EXPECT_EQ(total, metrics["samples"].count());
  EXPECT_THAT(std::stoi(shell("grep -c 'llvm-profdata merge' work/commands.sh")),
              AllOf(testing::Ge(2), testing::Le(6)));
}

TEST_P(Training, AClearedEnvironmentAnotherDirectoryAndAnInheritedVariable) {
  const Environment inherited{{"LLVM_PROFILE_FILE", "%c%c"}};
  const Outcome plain =
      train(R"({"shell": "cd /; env -i \"$PGO_BINARY\" work 20000; \"$PGO_BINARY\" work 1000", "weight": 2})", false,
            inherited);
  ASSERT_TRUE(passes(plain));
  expect_calls(plain, 42000);
  const Outcome abrupt = train(R"({"run": ["env", "-i", "${binary}", "_exit", "20000"]})", true, inherited);
  ASSERT_TRUE(passes(abrupt));
  expect_calls(abrupt, 20000);
  EXPECT_THAT(glob_files(path(), "*.profraw"), IsEmpty());
}

TEST_P(Training, ToolsThatRunDuringTheBuildPolluteNothing) {
  add_to_project(
      "add_custom_command(TARGET app POST_BUILD COMMAND app work 777 COMMAND env -i $<TARGET_FILE:app> work 555)");
  const Outcome outcome = train(R"({"run": ["${binary}", "work", "20000"]})");
  ASSERT_TRUE(passes(outcome));
  expect_calls(outcome, 20000);
}

using Workloads = DriverTest;

TEST_F(Workloads, ValueCountersDoNotRunOut) {
  std::string source = "volatile int sink;\n";
  std::string table;
  for (int i = 0; i < 16; ++i) {
    source += fmt::format("static void f{0}(void) {{ sink = {0}; }}\n", i);
    table += fmt::format("f{},", i);
  }
  source += fmt::format("void (*volatile table[])(void) = {{{}}};\nint main(void) {{ for (int i = 0; i < 1600; ++i) {{",
                        table);
  for (int site = 0; site < 100; ++site) source += "table[i % 16]();";
  write("app.c", source + "} }");
  lean_recipe("pgo");
  const Outcome outcome = run({"--until", "train"});
  ASSERT_TRUE(passes(outcome));
  EXPECT_THAT(shell("llvm-profdata show --ic-targets --all-functions " + outcome.profile("train").string()),
              HasSubstr("profiled values: 1600"));
  // A process without its environment has no table, and depends on the runtime's counters.
  lean_recipe(
      "pgo",
      R"({"stages": {"instrumented": {"value_counters": 1}}, "workloads": {"train": {"run": ["env", "-i", "${binary}"]}}})");
  EXPECT_TRUE(passes(run({"--until", "train"}), {"lost-counts"}));
}

TEST_F(Workloads, ServersThatFailAreReportedWithTheirLog) {
  const auto with = [&](const std::string& workload) {
    lean_recipe("pgo", fmt::format(R"({{"workloads": {{"train": {}}}}})", workload));
    return run();
  };
  const Outcome early =
      with(R"({"serve": ["sh", "-c", "echo no licence; exit 3"], "ready": {"log": "up"}, "client": ["true"]})");
  EXPECT_TRUE(stops(early, 1, "workload-failed", "exited with status 3 before it was ready"));
  EXPECT_EQ(early.findings().at(0).excerpt, "no licence");
  const Outcome silent = with(server_case(R"("ready": {"log": "never said", "timeout": 1})"));
  EXPECT_TRUE(stops(silent, 1, "workload-failed", "was not ready after"));
  EXPECT_THAT(silent.findings().at(0).excerpt, HasSubstr("listening on port"));
  EXPECT_TRUE(stops(with(server_case(when_listening, "fragile")), 1, "workload-failed",
                    "the server was killed by SIGSEGV while the client ran"));
  EXPECT_TRUE(stops(with(R"({"shell": "sleep 100", "timeout": 0.2})"), 1, "workload-failed", "still running after"));
  EXPECT_TRUE(stops(with(R"({"run": ["${binary}", "crash", "1"]})"), 1, "workload-failed", "SIGSEGV"));
}

TEST_F(Workloads, AServerGoesThroughTheWholePipeline) {
  recipe("pgo-bolt", fmt::format(R"({{"workloads": {{"train": {0}, "test": {0}}}}})", server_case(when_listening)));
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_EQ(outcome.stage("pgo")["metrics"].number_at("stale"), 0);
  EXPECT_THAT(read_file(path("work/stages/pgo/logs/build.log")), Not(HasSubstr("warning")));
  EXPECT_EQ(outcome.stage("benchmark")["metrics"]["bolt"]["rounds"].integer(), 2);
}

TEST_F(Workloads, ParallelCasesOverlapAndOthersDoNot) {
  // Each of the two waits for the other, so they pass only side by side.
  const std::string cases =
      R"([{"shell": "touch a; until [ -e b ]; do sleep 0.05; done; \"$PGO_BINARY\" work 10000", "timeout": 3, "parallel": X},
                                {"shell": "touch b; until [ -e a ]; do sleep 0.05; done; \"$PGO_BINARY\" work 20000", "timeout": 3, "parallel": X}])";
  lean_recipe("pgo", fmt::format(R"({{"workloads": {{"train": {}}}}})", replace_all(cases, "X", "false")));
  EXPECT_TRUE(stops(run(), 1, "workload-failed", "still running"));
  fs::remove(path("a"));
  lean_recipe("pgo", fmt::format(R"({{"workloads": {{"train": {}}}}})", replace_all(cases, "X", "true")));
  const Outcome outcome = run({"--until", "train"});
  ASSERT_TRUE(passes(outcome));
  EXPECT_EQ(calls(outcome.profile("train")), 30000);
}

TEST_F(Workloads, ProfilesAreMergedAsTheyCome) {
  lean_recipe("pgo-bolt", R"({"workloads": {"train": {"shell":
      "for i in $(seq 200); do \"$PGO_BINARY\" work 100; done; sleep 1; find \"$PGO_SCRATCH/../..\" -name '*.profraw' -o -name '*.fdata' | wc -l >> files"}},
      "stages": {"bolt": null}})");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_EQ(calls(outcome.profile("train")), 20000);
  EXPECT_EQ(calls(outcome.profile("bolt-train")), 20000);
  EXPECT_EQ(read_file(path("files")), "1\n0\n");
}

TEST_F(Workloads, RawProfilesDoNotPileUpOverManyCases) {
  const Strings cases(150,
                      R"({"shell": "\"$PGO_BINARY\" work 1000; ls \"$PGO_SCRATCH/../../raw\" | wc -l >> waiting"})");
  lean_recipe("pgo", fmt::format(R"({{"workloads": {{"train": [{}]}}, "stages": {{"pgo": null}}}})", join(cases, ",")));
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_EQ(calls(outcome.profile("train")), 150000);
  EXPECT_LT(std::stoi(shell("sort -n waiting | tail -1")), 64);
}

TEST_F(Workloads, BadProfilePatternsAreRefusedBeforeAnythingIsBuilt) {
  for (const char* pattern : {"%c%c%m", "%m%m", "a%c", "%m%c", "%z"}) {
    lean_recipe(
        "pgo",
        fmt::format(R"({{"workloads": {{"train": {{"run": ["${{binary}}"], "env": {{"LLVM_PROFILE_FILE": "{}"}}}}}}}})",
                    pattern));
    EXPECT_TRUE(stops(run(), 2, "bad-profile-pattern", pattern));
  }
  lean_recipe("pgo", R"({"workloads": {"train": {"shell": "LLVM_PROFILE_FILE=mine.profraw \"$PGO_BINARY\""}}})");
  EXPECT_TRUE(stops(run(), 2, "bad-profile-pattern", "cannot find them"));
  EXPECT_FALSE(fs::exists(path("work")));
  lean_recipe(
      "pgo",
      R"({"workloads": {"train": {"run": ["${binary}", "work", "20000"], "env": {"LLVM_PROFILE_FILE": "mine-%p"}}}})");
  const Outcome outcome = run({"--until", "train"});
  ASSERT_TRUE(passes(outcome, {"bad-profile-pattern"}));
  EXPECT_EQ(calls(outcome.profile("train")), 20000);
}

}  // namespace
}  // namespace pgo
