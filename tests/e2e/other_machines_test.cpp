// Another architecture under qemu, a real Slurm, and real compile caches and farms, all on loopback.
#include <csignal>

#include "driver/formats/elf.hpp"
#include "driver/util/clock.hpp"
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

class Cross : public OnEachLlvm {
 protected:
  std::string runtime(const std::string& name) const {
    return fmt::format("{}/aarch64/{}/{}", BUILD_ROOT, llvm_, name);
  }
  void cross_recipe(const std::string& builtin, const std::string& keys, const std::string& stages = "") const {
    recipe(builtin, fmt::format(R"({{"project": {{"toolchain_file": "{}/caches/aarch64-linux-gnu.cmake",
        "emulator": ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"], {}}}, "stages": {{{}}}}})",
                                SOURCE_ROOT, keys, stages));
  }
};
RUN_ON_EACH_LLVM(Cross);

TEST_P(Cross, PgoAndBoltForAArch64GiveEqualOutputs) {
  cross_recipe("pgo-bolt", fmt::format(R"("profile_runtime": "{}", "bolt_runtime": "{}")",
                                       runtime("libclang_rt.profile.a"), runtime("libbolt_rt_instr.a")));
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome, {"not-timed"}));
  EXPECT_EQ(calls(outcome.profile("train")), 50000);
  EXPECT_THAT(outcome.stage("benchmark")["metrics"].keys(), IsEmpty());
  EXPECT_EQ(read_elf(outcome.binary("install")).value_or(ElfFacts{}).architecture, "aarch64");
  EXPECT_TRUE(is_bolted(outcome.binary("install")));
  EXPECT_EQ(shell("qemu-aarch64 -L /usr/aarch64-linux-gnu work/install/bin/app work 999"),
            shell("clang app.c work.c server.c && ./a.out work 999"));
}

TEST_P(Cross, AMissingOrWrongRuntimeIsNamedBeforeTheFirstBuild) {
  cross_recipe("pgo", "");
  EXPECT_TRUE(stops(run(), 3, "missing-tool", "no profile runtime for aarch64"));
  cross_recipe(
      "pgo",
      fmt::format(
          R"("profile_runtime": "{}")",
          glob_files(llvm_bin().parent_path(), "lib/clang/*/lib/*/libclang_rt.profile-x86_64.a").at(0).string()));
  EXPECT_TRUE(stops(run(), 3, "missing-tool", "is for x86_64, and the build is for aarch64"));
  cross_recipe("bolt", "");
  EXPECT_TRUE(stops(run(), 3, "missing-tool", "is for x86_64, and the program is for aarch64"));
  EXPECT_FALSE(fs::exists(path("work/stages")));
  cross_recipe("autofdo", "");
  EXPECT_TRUE(stops(run(), 2, "invalid-recipe", "samples would be of the emulator"));
  cross_recipe("bolt", "", R"("benchmark": {"gates": {"min_speedup": 1}})");
  EXPECT_TRUE(stops(run(), 2, "invalid-recipe", "cannot be judged under an emulator"));
}

class WithServer : public DriverTest {
 protected:
  void await(const std::function<bool()>& condition, Process& process) const {
    for (const Stopwatch clock; !condition(); Process::wait({&process}, 0.05)) {
      ASSERT_TRUE(!process.exited() && clock.seconds() < 120)
          << read_tail(path("server.log"), 3000) << read_tail(path("driver.log"), 3000);
    }
  }
  std::unique_ptr<Process> server_;
  Environment env_;
};

class Slurm : public WithServer {
 protected:
  Slurm() { shares_rehearsals_ = false; }
  void SetUp() override {
    DriverTest::SetUp();
    server_ = std::make_unique<Process>(
        Command{{fs::path(SOURCE_ROOT) / "scripts/with-slurm", "sh", "-c",
                 "printf %s \"$SLURM_CONF\" > c; mv c conf; until [ -e stop ]; do sleep 0.1; done"},
                {},
                path()},
        path("server.log"));
    await([&] { return is_file(path("conf")); }, *server_);
    env_ = {{"SLURM_CONF", read_tail(path("conf"), 1000)}};
  }
  void TearDown() override {
    write("stop", "");
    for (const Stopwatch clock; !server_->exited() && clock.seconds() < 30;) Process::wait({server_.get()}, 0.1);
  }

  std::string slurm(const std::string& text) const { return execute({"sh", "-c", text}, env_).out; }

  // Starts a run whose training hangs, and does something to it.
  Outcome disturbed(const std::function<void(Process&)>& disturb) const {
    write("hang", "");
    fs::remove(path("reached"));
    Strings argv = run_arguments({"--slurm"});
    argv.insert(argv.begin(), driver_program());
    fs::remove(path("driver.log"));
    Process process({argv, env_, path(), {}, path("out.json")}, path("driver.log"));
    await([&] { return is_file(path("reached")); }, process);
    disturb(process);
    while (!process.exited()) Process::wait({&process}, 0.1);
    fs::remove(path("hang"));
    return {process.exit().status(), "", read_file(path("driver.log")), load_json(path("out.json"))};
  }
};

TEST_F(Slurm, StagesRunSideBySideAndGiveTheSameBinaryAsALocalRun) {
  recipe("pgo-bolt",
         R"({"stages": {"baseline": {"resources": {"cores": 1}}, "instrumented": {"resources": {"cores": 1}},
      "train": {"resources": {"constraint": "lbr", "minutes": 7, "memory_gib": 1}}}})");
  const Outcome outcome = run({"--slurm"}, env_);
  ASSERT_TRUE(passes(outcome));
  EXPECT_LT(outcome.stage("instrumented")["started"].number(),
            outcome.stage("baseline")["started"].number() + outcome.stage("baseline")["seconds"].number());
  EXPECT_THAT(slurm("scontrol -o show job | grep 'JobName=recipe:train '"),
              AllOf(HasSubstr("Features=lbr"), HasSubstr("TimeLimit=00:07:00"), HasSubstr("MinMemoryNode=1G")));
  EXPECT_THAT(slurm("scontrol -o show job | grep 'JobName=recipe:benchmark '"), HasSubstr("OverSubscribe=NO"));
  EXPECT_THAT(slurm("scontrol -o show job | grep 'JobName=recipe:train:rehearsal '"), HasSubstr("Features=lbr"));
  EXPECT_THAT(run({"--slurm"}, env_).err, Not(HasSubstr("Slurm")));

  const std::string on_cluster = read_file(outcome.binary("pgo"));
  const Outcome local = run({"--redo", "pgo", "--until", "pgo"});
  EXPECT_EQ(local.with_status("ran"), "pgo");
  EXPECT_TRUE(read_file(local.binary("pgo")) == on_cluster);
}

TEST_F(Slurm, ALostJobIsReportedAndResumes) {
  lean_recipe(
      "pgo",
      R"({"workloads": {"train": {"shell": "touch reached; while [ -e hang ]; do sleep 0.1; done; \"$PGO_BINARY\" work 50000"}}})");
  EXPECT_TRUE(
      stops(disturbed([&](Process&) { slurm("scancel --name=recipe:train"); }), 1, "job-failed", "was cancelled"));

  EXPECT_EQ(disturbed([](Process& run) { kill(run.pid(), SIGINT); }).status, 128 + SIGINT);
  await([&] { return slurm("squeue --noheader").empty(); }, *server_);

  EXPECT_TRUE(
      stops(disturbed([&](Process&) { slurm("scontrol update job $(squeue --noheader --format=%i) EndTime=now+1"); }),
            1, "job-failed", "ran out of time"));
  EXPECT_TRUE(stops(disturbed([&](Process&) { slurm("scontrol update NodeName=localhost State=DOWN Reason=test"); }), 1,
                    "job-failed", "lost its node"));
  slurm("scontrol update NodeName=localhost State=RESUME");

  const Outcome outcome = run({"--slurm"}, env_);
  ASSERT_TRUE(passes(outcome));
  EXPECT_EQ(outcome.with_status("ran"), "train pgo");
  lean_recipe("pgo", R"({"stages": {"train": {"resources": {"constraint": "quantum"}}}})");
  EXPECT_TRUE(stops(run({"--slurm"}, env_), 3, "job-failed", "was refused"));
  lean_recipe("pgo", R"({"stages": {"more": {"kind": "build", "resources": {"cores": 4000}}}})");
  EXPECT_TRUE(stops(run({"--slurm"}, env_), 3, "job-failed", "was refused"));
}

TEST_F(Slurm, JobsRunTheRecipeAsItWasWhenTheRunBegan) {
  write("recipe.json",
        R"({"version": 1, "stages": {"edit": {"kind": "command", "shell": "sed -i s/firs[t]/second/ recipe.json"},
                                                    "say": {"kind": "command", "shell": "echo first > said"}}})");
  ASSERT_TRUE(passes(run({"--slurm"}, env_)));
  EXPECT_EQ(read_file(path("said")), "first\n");
}

class Launchers : public WithServer {
 protected:
  void use(const std::string& launcher, const std::string& times = "50000") const {
    recipe("pgo",
           fmt::format(
               R"({{"project": {{"launcher": "{}"}}, "workloads": {{"train": {{"run": ["${{binary}}", "work", "{}"]}}}},
        "stages": {{"benchmark": null, "install": null}}}})",
               launcher, times));
  }
  // From nothing, so that only the launcher can remember anything.
  Outcome fresh_run() const {
    remove_tree(path("work/stages"));
    return run({}, env_);
  }
  std::string recorded_calls() const {
    return shell("llvm-dis work/stages/pgo/build/CMakeFiles/app.dir/work.c.o -o - | grep function_entry_count");
  }
};

TEST_F(Launchers, AChangedProfileNeverYieldsAStaleObjectFromACache) {
  env_ = {{"CCACHE_DIR", path("ccache")},
          {"SCCACHE_DIR", path("sccache")},
          {"SCCACHE_SERVER_PORT", std::to_string(free_port())}};
  for (const char* launcher : {"ccache", "sccache"}) {
    for (const char* times : {"50000", "70000", "50000"}) {
      use(launcher, times);
      const Outcome outcome = fresh_run();
      ASSERT_EQ(outcome.status, 0) << outcome.err;
      EXPECT_EQ(outcome.stage("baseline")["metrics"]["launcher"]["handled"].count(), 3) << launcher;
      EXPECT_EQ(outcome.stage("pgo")["metrics"].number_at("stale"), 0) << launcher;
      EXPECT_THAT(recorded_calls(), HasSubstr(fmt::format("i64 {}}}", times))) << launcher;
    }
  }
  EXPECT_THAT(shell("CCACHE_DIR=ccache ccache --print-stats | grep ^direct_cache_hit"),
              Not(testing::EndsWith("\t0\n")));
}

TEST_F(Launchers, DistccCompilesRemotelyAndSaysWhenItDoesNot) {
  const std::string port = std::to_string(free_port());
  const fs::path allowed = write("allowed", (llvm_bin() / "clang").string() + "\n");
  shell("mkdir distcc && chmod a+rx . && chmod a+r allowed");
  server_ = std::make_unique<Process>(Command{{"distccd", "--daemon", "--no-detach", "--listen", "127.0.0.1", "--allow",
                                               "127.0.0.1", "--port", port, "--log-stderr", "--log-level", "info"},
                                              {{"DISTCC_CMDLIST", allowed}}},
                                      path("server.log"));
  await([&] { return contains(read_tail(path("server.log"), 9999), "listening"); }, *server_);
  env_ = {{"DISTCC_HOSTS", "127.0.0.1:" + port}, {"DISTCC_DIR", path("distcc")}};
  use("distcc");
  const Outcome outcome = fresh_run();
  ASSERT_TRUE(passes(outcome, {"launcher-fallback"}));
  EXPECT_THAT(read_file(path("server.log")), testing::ContainsRegex("COMPILE_OK[^\n]*work.c"));
  EXPECT_EQ(outcome.stage("baseline")["metrics"]["launcher"]["handled"].count(), 3);
  EXPECT_THAT(outcome.err,
              HasSubstr("distcc fell back to a plain local compile for 3 files: it keeps profile flags local"));
  EXPECT_THAT(recorded_calls(), HasSubstr("i64 50000}"));
  server_.reset();
  EXPECT_THAT(fresh_run().err, HasSubstr("no host answered"));
}

}  // namespace
}  // namespace pgo
