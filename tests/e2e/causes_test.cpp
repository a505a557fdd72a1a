// A failure is laid at the right door, or does not happen.
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

class Causes : public DriverTest {
 protected:
  Causes() { runs_trials_ = true; }

  void program(const std::string& source, const std::string& more_cmake = "") const {
    write("app.c",
          "#include <stdio.h>\n#include <stdlib.h>\nstatic volatile long sum;\n"
          "static void spin(void) { for (int i = 0; i < 50000; ++i) sum += i % 7; }\n" +
              source);
    write("CMakeLists.txt",
          "cmake_minimum_required(VERSION 3.21)\nproject(app C)\nadd_executable(app app.c)\n" + more_cmake);
  }

  static Finding error_of(const Outcome& outcome) {
    const Findings findings = outcome.findings();
    const auto found = std::ranges::find(findings, Severity::error, &Finding::severity);
    if (found == findings.end()) throw std::runtime_error("there is no error:\n" + outcome.err);
    return *found;
  }
};

TEST_F(Causes, AMistakeInTheSourceTakesOneTrial) {
  append_file(path("work.c"), "mistake\n");
  lean_recipe("pgo");
  const Outcome outcome = run();
  EXPECT_THAT(error_of(outcome).cause, HasSubstr("the project's own build"));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("trial 1: the project's own build"), Not(HasSubstr("trial 2"))));
}

TEST_F(Causes, ACrashBehindAShellComesWithItsBacktrace) {
  program(
      "__attribute__((noinline)) static void stumble(int* volatile p) { *p = 1; }\nint main(void) { stumble(NULL); "
      "spin(); }\n");
  lean_recipe("pgo", R"({"workloads": {"train": {"run": ["sh", "-c", "\"$PGO_BINARY\" && true"]}}})");
  const Outcome outcome = run();
  EXPECT_THAT(error_of(outcome).excerpt, HasSubstr("crashed at stumble in app\n called by main in app"));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("env PGO_BINARY="), Not(HasSubstr("PGO_SCRATCH"))));
}

TEST_F(Causes, TheCountersRuntimeIsBlamedAndNotTheCompiler) {
  program(
      "extern char __llvm_profile_counter_bias __attribute__((weak));\nint main(void) { spin(); return "
      "&__llvm_profile_counter_bias != NULL; }\n");
  lean_recipe("pgo");
  EXPECT_THAT(error_of(run()).cause, testing::StartsWith("the instrumentation"));
}

TEST_F(Causes, TheRuntimeLeavesTheEnvironmentAlone) {
  program("extern char** environ;\nint main(int argc, char** argv) { spin(); return environ != argv + argc + 1; }\n");
  lean_recipe("pgo");
  EXPECT_TRUE(passes(run()));
}

TEST_F(Causes, ALeverThatChangesTheOutputIsNamed) {
  program(
      "int main(int argc, char** argv) {\n  spin();\n#ifdef __SSE4_2__\n  if (argc == 2) puts(\"wide\");\n#endif\n}\n");
  recipe("tuned", R"({"workloads": {"test": {"run": ["${binary}", "test"]}},
      "stages": {"install": null, "tune": {"allow": ["march=x86-64-v2"], "levers": ["march", "aligned-code"]}}})");
  const Finding error = error_of(run());
  EXPECT_THAT(error.cause, testing::StartsWith("the lever march."));
  EXPECT_THAT(error.cure["stages"]["tune"]["levers"].texts(), ElementsAre("aligned-code"));
}

TEST_F(Causes, AFileThatIsNotInstalledIsLaidToTheInstall) {
  program(
      "int main(int argc, char** argv) { char name[4096]; spin(); snprintf(name, sizeof name, \"%s.data\", argv[0]); "
      "return !fopen(name, \"r\"); }\n",
      "file(WRITE ${CMAKE_BINARY_DIR}/app.data x)\ninstall(TARGETS app)\n");
  recipe("pgo", R"({"stages": {"benchmark": null, "baseline": null}})");
  EXPECT_THAT(error_of(run()).cause, testing::StartsWith("the install:"));
}

TEST_F(Causes, GccsCountersSpareAnIfuncResolver) {
  write(
      "kernel.c",
      "static int plain(int n) { int s = 0; while (n--) s += n % 3 ? n : 1; return s; }\n"
      "static int (*choose(void))(int) { return plain; }\nstatic int kernel(int) __attribute__((ifunc(\"choose\")));\n"
      "int total(int n) { return kernel(n); }\n");
  program("int total(int);\nint main(void) { return total(50000) == 1; }\n",
          "add_library(kernel SHARED kernel.c)\ntarget_link_libraries(app kernel)\n");
  toolchain_ = "gcc";
  lean_recipe("pgo");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_EQ(outcome.stage("train")["metrics"]["hottest"].items().at(0).text_at("name"), "plain");
}

TEST_F(Causes, ACompileDatabaseFromElsewhereIsNamed) {
  write("compile_commands.json",
        R"([{"directory": "/no/such/checkout", "file": "a.c", "command": "cc -c a.c -o a.o"}])");
  lean_recipe("pgo", R"({"workloads": {"train": {"run": null, "compile_commands": "compile_commands.json"}}})");
  EXPECT_THAT(error_of(run()).message, HasSubstr("compile_commands.json names /no/such/checkout"));
}

}  // namespace
}  // namespace pgo
