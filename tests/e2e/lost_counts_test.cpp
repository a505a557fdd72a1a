// Programs and builds whose counts are easily lost, with a recipe that says nothing about it.
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

class EveryCount : public OnEachLlvm {
 protected:
  // The program does `before`, 30000 calls, and `after`.
  void program(const std::string& before, const std::string& after = "") const {
    write("app.c", fmt::format(R"(#define _GNU_SOURCE
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include "sample.h"
int main(int argc, char** argv) {{ {} work(argc > 2 ? atoi(argv[2]) : 30000); {} }})",
                               before, after));
  }
  Outcome train(const std::string& workload = R"({"run": ["${binary}"]})", const std::string& bolt_keys = "{}") const {
    lean_recipe("pgo-bolt",
                fmt::format(R"({{"workloads": {{"train": {}}}, "stages": {{"bolt": null, "bolt-train": {}}}}})",
                            workload, bolt_keys));
    return run();
  }
  void expect_calls(uint64_t expected) const {
    const Outcome outcome = train();
    ASSERT_TRUE(passes(outcome));
    EXPECT_EQ(calls(outcome.profile("train")), expected) << outcome.err;
    // BOLT works most counts out from others, which is off by one where a process begins or ends inside a function.
    EXPECT_NEAR(static_cast<double>(calls(outcome.profile("bolt-train"))), static_cast<double>(expected), 3)
        << outcome.err;
  }
};
RUN_ON_EACH_LLVM(EveryCount);

TEST_P(EveryCount, OfWorkersThatExitOrExecAndOfTheirParentOnce) {
  program("", R"(for (int i = 0; i < 3; ++i) {
    if (fork() == 0) { work(1000); if (i == 0) _exit(0); if (i == 1) execlp("true", "true", NULL); exit(0); }
    wait(NULL);
  })");
  expect_calls(33000);
}

TEST_P(EveryCount, BoltTrainsOnlyOnceIfTheProgramIsKnownToFork) {
  program("", "if (fork() == 0) _exit(0); wait(NULL);");
  const Outcome outcome = train();
  ASSERT_TRUE(passes(outcome));
  EXPECT_TRUE(outcome.stage("bolt-train")["metrics"]["continuous"].boolean());
  EXPECT_THAT(outcome.err, testing::Not(HasSubstr("training again")));

  // Continuous mode cannot work here, so the usual attempts follow.
  const Outcome piped = train(R"sh({"shell": "echo $(\"$PGO_BINARY\" work 30000000)"})sh", R"({"method": "auto"})");
  EXPECT_TRUE(passes(piped, {"method-changed"}));
  EXPECT_EQ(piped.stage("bolt-train")["metrics"]["method"].text(), "steps");
}

TEST_P(EveryCount, OfAProgramThatChangesItsUserClosesItsDescriptorsAndEntersASandbox) {
  program(R"(struct landlock_ruleset_attr nothing = {(1 << 13) - 1};
    if (getuid() == 0 && setuid(65534) != 0) return 3;
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (syscall(SYS_landlock_restrict_self, syscall(SYS_landlock_create_ruleset, &nothing, sizeof nothing, 0), 0) != 0) return 4;
    for (int fd = 0; fd < 100; ++fd) close(fd);)");
  expect_calls(30000);
}

TEST_P(EveryCount, OfAProgramThatSeccompKillsForOpeningAFile) {
  program(R"(struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 1, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_open, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    struct sock_fprog filter = {5, rules};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) return 3;)");
  expect_calls(30000);
}

TEST_P(EveryCount, OfProcessesThatShareAPid) {
  const Outcome outcome = train(R"({"shell": "for n in 60000000 1000; do unshare -rpf \"$PGO_BINARY\" work $n; done"})",
                                R"({"method": "auto"})");
  ASSERT_TRUE(passes(outcome, {"method-changed"}));
  EXPECT_EQ(calls(outcome.profile("train")), 60001000);
  EXPECT_EQ(outcome.stage("bolt-train")["metrics"]["method"].text(), "steps");
}

TEST_P(EveryCount, OfAProgramThatSpendsItsTimeInStartUp) {
  // As under an emulator, or with many libraries to load, the driver only ever sees it without its counters.
  write("app.c", R"(#include <time.h>
#include "sample.h"
__attribute__((no_profile_instrument_function)) static void start(void) { while (clock() < CLOCKS_PER_SEC / 2) {} }
__attribute__((used, section(".preinit_array"))) static void (*const first)(void) = start;
int main(void) { work(30000); })");
  lean_recipe("pgo", R"({"workloads": {"train": {"shell": "\"$PGO_BINARY\"; unshare -rpf \"$PGO_BINARY\""}}})");
  const Outcome outcome = run({"--until", "train"});
  ASSERT_TRUE(passes(outcome));
  EXPECT_EQ(calls(outcome.profile("train")), 60000);
}

TEST_P(EveryCount, BoltGoesOnWithStepsWhereItsInstrumentationFails) {
  const Outcome piped =
      train(R"sh({"shell": "echo $(\"$PGO_BINARY\" work 30000000)"})sh", R"({"method": "auto", "continuous": true})");
  EXPECT_TRUE(passes(piped, {"method-changed"}));
  EXPECT_EQ(piped.stage("bolt-train")["metrics"]["method"].text(), "steps");
  add_to_project("target_link_options(app PRIVATE -static)");
  const Outcome of_static = train(R"({"run": ["${binary}", "work", "30000000"]})", R"({"method": "auto"})");
  EXPECT_TRUE(passes(of_static));
  EXPECT_EQ(of_static.stage("bolt-train")["metrics"]["method"].text(), "steps");
}

using Counts = DriverTest;

TEST_F(Counts, ThatAreLostAllTheSameAreNamedWithTheirShare) {
  lean_recipe("pgo", R"({"workloads": {"train": {"shell":
    "\"$PGO_BINARY\" work 50000; PGO_DRIVER_COUNTERS=/nowhere \"$PGO_BINARY\" threads 20000000"}}})");
  const Outcome outcome = run({"--until", "train"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(text_of(outcome.findings()),
              testing::ContainsRegex("the counts of [0-9.]+% of the processor time may be lost"));
}

TEST_F(Counts, ASpoiledCounterIsLeftOut) {
  edit("app.c", "fflush(stdout);",
       "extern unsigned long __start___llvm_prf_cnts[];\n  if (times == 7) __start___llvm_prf_cnts[0] = -99;");
  lean_recipe("pgo", R"({"workloads": {"train": {"shell": "\"$PGO_BINARY\" work 50000; \"$PGO_BINARY\" work 7"}}})");
  const Outcome outcome = run({"--until", "train"});
  ASSERT_TRUE(passes(outcome, {"corrupt-profile"}));
  EXPECT_EQ(calls(outcome.profile("train")), 50007);
}

TEST_F(Counts, AnExternalProjectGetsTheFlagsAndAPrebuiltArchiveIsNamed) {
  write("core/CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)\nproject(core C)\nadd_library(core STATIC ../work.c)\n");
  edit("CMakeLists.txt", "add_executable(app app.c work.c server.c)", R"(include(ExternalProject)
ExternalProject_Add(core SOURCE_DIR ${CMAKE_SOURCE_DIR}/core BINARY_DIR core INSTALL_COMMAND ""
                    CMAKE_ARGS -DCMAKE_BUILD_TYPE=Release ${MORE} BUILD_BYPRODUCTS core/libcore.a)
add_executable(app app.c server.c)
target_link_libraries(app ${CMAKE_BINARY_DIR}/core/libcore.a))");
  lean_recipe("pgo");
  const Outcome reached = run();
  ASSERT_TRUE(passes(reached));
  EXPECT_EQ(calls(reached.profile("train")), 50000);
  EXPECT_EQ(reached.stage("pgo")["metrics"].number_at("stale"), 0);

  lean_recipe(
      "pgo",
      R"({"project": {"defines": {"MORE": "-DCMAKE_C_COMPILER=cc"}}, "stages": {"train": {"gates": {"min_samples": false}}},
                         "workloads": {"train": {"run": ["${binary}", "work", "90000000"]}}})");
  const Outcome missed = run({"--until", "train"});
  ASSERT_TRUE(passes(missed, {"flags-not-applied"}));
  EXPECT_THAT(text_of(missed.findings()), AllOf(HasSubstr("libcore.a"), HasSubstr("of its processor time")));
}

TEST_F(Counts, ASuperbuildGoesThroughThePipeline) {
  write("super/CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.21)
project(super NONE)
include(ExternalProject)
ExternalProject_Add(everything SOURCE_DIR ${CMAKE_SOURCE_DIR}/.. CMAKE_ARGS -DCMAKE_BUILD_TYPE=Release INSTALL_COMMAND ""))");
  recipe("pgo-bolt", R"({"project": {"source": "super", "targets": ["everything"]}})");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_EQ(calls(outcome.profile("train")), 50000);
  EXPECT_TRUE(is_bolted(outcome.binary("install")));
}

TEST_F(Counts, AWrongPathCostsOneBuild) {
  recipe("pgo", R"({"workloads": {"test": {"run": ["${binary}", "stdin", "0"], "stdin": "sample.h"}}})");
  const Outcome outcome = run();
  EXPECT_TRUE(stops(outcome, 1, "workload-failed", "a first try on the first build"));
  EXPECT_FALSE(fs::exists(path("work/stages/instrumented")));
}

TEST_P(EveryCount, AutoFdoTellsStaticFunctionsApartInAnyCheckout) {
  for (const std::string name : {"a", "b"}) {
    write("one/" + name + "/util.c",
          fmt::format(
              "__attribute__((noinline)) static unsigned step(unsigned n) {{\n  return n % 3 ? n * 7 : n / 5;\n}}\n"
              "unsigned {}(unsigned n) {{\n  unsigned s = 0;\n  while (n--) s += step(s + n);\n  return s;\n}}\n",
              name));
  }
  write("one/main.c",
        "unsigned a(unsigned), b(unsigned);\nstatic int run(void) { return a(20000000) + b(9000000) == 1; }\n"
        "int other(void) __attribute__((alias(\"run\")));\nint main(void) { return other(); }\n");
  write("one/CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)\nproject(p C)\nadd_executable(app main.c a/util.c b/util.c)\n");
  fs::copy(path("one"), path("two"), fs::copy_options::recursive);
  lean_recipe("autofdo",
              R"({"project": {"source": "${SOURCE}"}, "stages": {"train": {"method": "steps", "budget": 5}}})");
  for (const std::string checkout : {"one", "two"}) {
    const Outcome outcome = run({"--set", "SOURCE=" + path(checkout).string(), "--reuse-profiles", "store"});
    ASSERT_TRUE(passes(outcome));
    EXPECT_LT(outcome.stage("autofdo")["metrics"].number_at("stale"), 0.01);
    // The names in the profile that was compiled with are those in the program.
    EXPECT_EQ(shell("llvm-profdata show --sample work/stages/autofdo/profile/*.afdo | grep -o '_ZL4stepj[._a-z0-9]*' | "
                    "sort -u"),
              shell("llvm-nm work/stages/autofdo/build/app | grep -o '_ZL4stepj.__uniq.[0-9]*' | sort -u"));
  }
}

}  // namespace
}  // namespace pgo
