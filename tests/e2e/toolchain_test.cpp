// Toolchains that cannot do the job. A script stands in for a tool only where the real one cannot be made to fail.
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

class Toolchains : public DriverTest {
 protected:
  void SetUp() override {
    DriverTest::SetUp();
    copy_toolchain();
    recipe("pgo-bolt");
  }
  testing::AssertionResult is_refused(std::string_view code, std::string_view text) const {
    const Outcome outcome = run();
    if (fs::exists(path("work/stages"))) return testing::AssertionFailure() << "a stage was started\n" << outcome.err;
    return stops(outcome, 3, code, text);
  }
};

TEST_F(Toolchains, MissingRuntimesAndToolsAreNamedWithTheirPackages) {
  fs::remove(path("llvm/lib/libbolt_rt_instr.a"));
  EXPECT_TRUE(is_refused("missing-tool", "libbolt-22-dev"));
  fs::remove(path("llvm/lib/clang"));
  fs::remove(path("llvm/bin/llvm-profdata"));
  EXPECT_THAT(text_of(run().findings()), AllOf(HasSubstr("libclang-rt-22-dev"), HasSubstr("no llvm-profdata")));
  EXPECT_THAT(driver({"doctor", "--llvm", toolchain_}).out,
              testing::ContainsRegex("PGO +no: install llvm-22 libclang-rt-22-dev"));
  toolchain_ = "7";
  EXPECT_TRUE(is_refused("missing-tool", "LLVM 7 was not found"));
}

TEST_F(Toolchains, ToolsOfAnotherRelease) {
  fs::remove(path("llvm/bin/llvm-profdata"));
  fs::create_symlink("/usr/lib/llvm-19/bin/llvm-profdata", path("llvm/bin/llvm-profdata"));
  EXPECT_TRUE(is_refused("mismatched-tools", "is version 19"));
}

TEST_F(Toolchains, AnOptionThatThisBoltLacks) {
  toolchain_ = "19";
  recipe("bolt", R"({"stages": {"bolt": {"flags": ["-icf=safe"]}}})");
  EXPECT_TRUE(is_refused("rehearsal-failed", "icf"));
  recipe("bolt", R"({"stages": {"bolt": {"flags": ["-no-such-option"]}}})");
  EXPECT_TRUE(is_refused("rehearsal-failed", "does not accept -no-such-option"));

  recipe("pgo", R"({"stages": {"pgo": {"flags": ["-fno-such-flag"]}}})");
  EXPECT_TRUE(is_refused("rehearsal-failed", "-fno-such-flag"));
}

TEST_F(Toolchains, ABoltThatCrashesOnThisArchitecture) {
  replace_tool("llvm-bolt", "kill -SEGV $$");
  EXPECT_TRUE(is_refused("tool-crashed", "SIGSEGV"));
  EXPECT_TRUE(
      stops(driver({"doctor", "recipe.json", "--llvm", toolchain_, "--json"}), 3, "tool-crashed", "-instrument"));
}

TEST_F(Toolchains, ARehearsalIsRememberedUntilAToolChanges) {
  lean_recipe("bolt");
  EXPECT_THAT(run().err, HasSubstr("rehearsal passed"));
  EXPECT_THAT(run({"--redo", "bolt"}).err, Not(HasSubstr("rehears")));
  replace_tool("llvm-bolt", "exec $real \"$@\"");
  const Outcome outcome = run();
  EXPECT_THAT(outcome.err, HasSubstr("rehearsal passed"));
  EXPECT_EQ(outcome.with_status("ran"), "bolt-train bolt");
}

TEST_F(Toolchains, AToolThatIsKilledForMemory) {
  lean_recipe("bolt");
  replace_tool("llvm-bolt", "case $1 in */app) kill -KILL $$;; esac\nexec $real \"$@\"");
  const Outcome outcome = run();
  EXPECT_TRUE(stops(outcome, 1, "tool-crashed", "ran out of memory"));
  EXPECT_THAT(outcome.findings().at(0).command, HasSubstr("llvm-bolt"));
}

TEST_F(Toolchains, ACompilerThatCrashes) {
  append_file(path("work.c"), "#pragma clang __debug crash\n");
  lean_recipe("bolt", R"({"project": {"flags": ["-fno-crash-diagnostics"]}})");
  EXPECT_TRUE(stops(run(), 1, "tool-crashed", "work.c"));
}

TEST_F(Toolchains, TheNewestCompleteOneIsChosen) {
  EXPECT_THAT(driver({"plan", "recipe.json"}).out, HasSubstr("toolchain: LLVM 22"));
  // First on PATH and newest, but without BOLT.
  for (const char* tool : {"clang", "llvm-bolt"}) fs::remove(path("llvm/bin") / tool);
  write_script("llvm/bin/clang", "echo 99.0.0");
  const Environment env{{"PATH", path("llvm/bin").string() + ":" + environment_value("PATH").value_or("")}};
  EXPECT_THAT(driver({"plan", "recipe.json"}, env).out, HasSubstr("toolchain: LLVM 22"));
  const Outcome doctor = driver({"doctor", "--json"}, env);
  EXPECT_TRUE(passes(doctor));
  EXPECT_EQ(doctor.json["toolchains"].items().at(0)["version"].text(), "99.0.0");
  EXPECT_TRUE(passes(driver({"doctor", "recipe.json", "--json"}, env)));
}

TEST_F(Toolchains, AMachineThatIsTooSmallIsToldBeforehand) {
  write(
      "recipe.json",
      R"({"version": 1, "stages": {"huge": {"kind": "command", "run": ["true"], "resources": {"disk_gib": 900000, "memory_gib": 90000}}}})");
  const Outcome outcome = run();
  EXPECT_TRUE(passes(outcome, {"low-resources"}));
  EXPECT_THAT(text_of(outcome.findings()), AllOf(HasSubstr("of disk"), HasSubstr("of memory")));
}

}  // namespace
}  // namespace pgo
