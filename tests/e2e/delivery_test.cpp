// Shared libraries, ctest, the benchmark's verdicts, and what is installed.
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

class Libraries : public OnEachLlvm {
 protected:
  void SetUp() override {
    OnEachLlvm::SetUp();
    write("plugin.c", replace_all(replace_all(read_file(path("work.c")), "counted", "plugin_counted"), "unsigned work",
                                  "unsigned plugin_work"));
    edit("CMakeLists.txt", "add_executable(app app.c work.c server.c)", R"(
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY libraries)
add_library(core SHARED work.c)
set_target_properties(core PROPERTIES VERSION 1.2 SOVERSION 1)
target_link_options(core PRIVATE -Wl,-Bsymbolic)
add_library(plugin MODULE plugin.c)
target_link_options(plugin PRIVATE -Wl,-Bsymbolic)
add_executable(app app.c server.c)
add_executable(second app.c server.c)
target_link_libraries(app core)
target_link_libraries(second core))");
  }
};
RUN_ON_EACH_LLVM(Libraries);

constexpr const char* use_everything =
    R"([{"run": ["${binary:app}", "work", "20000"]}, {"run": ["${binary:second}", "plugin", "30000", "${binary:plugin}"]}])";

TEST_P(Libraries, LinkedAndLoadedOnesAreEachProfiledBoltedAndInstalled) {
  add_to_project("install(TARGETS app second core)\ninstall(TARGETS plugin DESTINATION lib/plugins)");
  recipe(
      "pgo-bolt",
      fmt::format(
          R"({{"project": {{"targets": ["app", "second", "plugin"], "defines": {{"CMAKE_INSTALL_RPATH": "$ORIGIN/../lib"}}}},
      "workloads": {{"train": {0}, "test": {0}}}, "stages": {{"install": {{"strip": true, "archive": "out/app.tar.xz"}}}}}})",
          use_everything));
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_EQ(calls(outcome.profile("train")), 20000);
  EXPECT_EQ(calls(outcome.profile("train"), "plugin_counted"), 30000);
  const Json& profiles = outcome.stage("bolt-train")["details"]["profiles"];
  EXPECT_EQ(calls(profiles["core"].text()), 20000);
  EXPECT_EQ(calls(profiles["plugin"].text(), "plugin_counted"), 30000);
  EXPECT_THAT(shell("ldd " + outcome.binary("bolt").string()), HasSubstr("work/stages/bolt/tree/"));

  const std::string expected = execute({outcome.binary("baseline"), "work", "9"}).out;
  shell("cd out && sha256sum -c app.tar.xz.sha256 && tar xf app.tar.xz && rm -r ../work");
  for (const char* file : {"bin/app", "bin/second", "lib/libcore.so.1", "lib/plugins/libplugin.so"}) {
    EXPECT_TRUE(is_bolted(path("out/app") / file)) << file;
    const std::string layout = shell("llvm-readelf -SlW out/app/" + std::string(file));
    EXPECT_THAT(layout, AllOf(Not(HasSubstr(".symtab")), testing::ContainsRegex("GNU_STACK[0x ]+RW "))) << file;
  }
  EXPECT_EQ(shell("out/app/bin/app work 9"), expected);
  EXPECT_EQ(shell("out/app/bin/second plugin 9 out/app/lib/plugins/libplugin.so"), expected);
}

TEST_P(Libraries, InABalancedTrainingTheyWeighAsMuchAsTheirProgram) {
  lean_recipe("pgo", R"({"stages": {"train": {"balance": true}}, "workloads": {"train": [
      {"run": ["${binary}", "work", "50000"]}, {"run": ["${binary}", "work", "0"]}]}})");
  const Outcome outcome = run({"--until", "train"});
  ASSERT_TRUE(passes(outcome));
  const uint64_t weight = outcome.stage("train")["metrics"]["cases"].items().at(0)["weight"].count();
  EXPECT_GT(weight, 1);
  const std::string commands = read_file(path("work/commands.sh"));
  const std::string input = fmt::format("--weighted-input={},", weight);
  EXPECT_NE(commands.find(input), commands.rfind(input)) << commands;
  EXPECT_EQ(calls(outcome.profile("train")), 50000 * weight);
}

TEST_P(Libraries, WithoutInstallRulesTheyAreCopiedSoThatTheyStillLoad) {
  recipe("bolt", R"({"project": {"targets": ["app", "plugin"]}, "stages": {"benchmark": null}})");
  ASSERT_TRUE(passes(run(), {"untrained-binary"}));
  shell("mv work/install moved && rm -r work && moved/bin/app work 9");
  EXPECT_TRUE(is_bolted(path("moved/libraries/libcore.so.1")));
}

TEST_P(Libraries, LoadingTheOriginalInsteadIsCaught) {
  recipe(
      "bolt",
      R"({"workloads": {"test": {"run": ["${binary}", "work", "9"], "env": {"LD_LIBRARY_PATH": "${work_dir}/stages/baseline/build/libraries"}}}})");
  const Outcome outcome = run();
  EXPECT_TRUE(stops(outcome, 4, "wrong-binary", "libcore.so"));
  EXPECT_EQ(outcome.with_status("failed"), "benchmark");
}

TEST_P(Libraries, CtestTrainsAndTestsTheMirrorToo) {
  add_to_project(R"(enable_testing()
add_test(NAME small COMMAND second work 10000)
add_test(NAME large COMMAND app work 20000)
add_test(NAME unwanted COMMAND app crash 1))");
  lean_recipe("pgo-bolt", R"({"workloads": {"train": {"ctest": {"match": "small|large"}}},
                              "stages": {"check": {"kind": "test", "of": "bolt", "workload": "train"}}})");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_EQ(calls(outcome.profile("train")), 30000);
  EXPECT_EQ(calls(outcome.stage("bolt-train")["details"]["profiles"]["core"].text()), 30000);
  edit("recipe.json", "small|large", "nothing");
  EXPECT_TRUE(stops(run(), 1, "workload-failed", "No tests were found"));
}

using Bolt = OnEachLlvm;
RUN_ON_EACH_LLVM(Bolt);

TEST_P(Bolt, AComputedGotoDoesNotStopTheRun) {
  edit("work.c", "  if (n % 7 == 0) return n / 7;",
       "  static void* const places[] = {&&seventh, &&other};\n  goto *places[n % 7 != 0];\nseventh:\n  return n / "
       "7;\nother:");
  lean_recipe("bolt");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome, {"skipped-functions"}));
  EXPECT_THAT(text_of(outcome.findings()), HasSubstr("mix"));
  EXPECT_EQ(execute({outcome.binary("bolt"), "work", "99"}).out,
            execute({outcome.binary("baseline"), "work", "99"}).out);
}

TEST_P(Bolt, AHotSwitchThatItCannotFollowIsNamedAndTheAdviceCuresIt) {
  std::string cases;
  for (int i = 0; i < 16; ++i) cases += fmt::format("case {0}: __asm__ volatile(\"# {0}\"); break;\n", i);
  edit("work.c", "unsigned work(", "__attribute__((noinline)) unsigned work(");
  edit("work.c", "sum = mixer(counted(sum + i));",
       fmt::format("switch ((sum = mixer(counted(sum + i))) >> 28) {{\n{}}}", cases));
  lean_recipe("pgo-bolt");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome, {"skipped-functions"}));
  EXPECT_THAT(text_of(outcome.findings()), HasSubstr("cannot follow the jumps of work in app"));
  EXPECT_EQ(outcome.findings().at(0).severity, Severity::note);
  lean_recipe("tuned", R"({"stages": {"tune": {"levers": ["bolt-no-jump-tables"]}}})");
  const Outcome tuned = run();
  ASSERT_TRUE(passes(tuned));
  EXPECT_THAT(shell("llvm-objdump -d --disassemble-symbols=work " + tuned.binary("tune").string()),
              AllOf(HasSubstr("section .text:"), Not(HasSubstr("jmpq\t*%"))));
  lean_recipe("pgo-bolt", R"({"project": {"flags": ["-fno-pie"], "link_flags": ["-no-pie"]}})");
  EXPECT_TRUE(passes(run()));
}

// A command that lists a function's indirect jumps, with their prefixes.
std::string jumps_of(const std::string& function, const fs::path& binary) {
  return fmt::format("objdump -d {} | sed -n '/<{}[.>].*:$/,/^$/p' | grep -o '[a-z]* *jmp *[*]' | tr -d ' '",
                     binary.string(), function);
}

class BoltWithCet : public OnEachLlvm {
 protected:
  void add_switch() {
    std::string cases;
    for (int i = 0; i < 16; ++i) cases += fmt::format("case {0}: __asm__ volatile(\"# {0}\"); break;\n", i);
    edit("work.c", "unsigned work(",
         fmt::format("__attribute__((noinline)) unsigned pick(unsigned n) {{ switch (n >> 28) {{\n{}}} return n; }}\n"
                     "unsigned work(",
                     cases));
    edit("work.c", "sum = mixer(counted(sum + i));", "sum = pick(mixer(counted(sum + i)));");
  }
};
RUN_ON_EACH_LLVM(BoltWithCet);

TEST_P(BoltWithCet, AJumpThroughARegisterKeepsItsPrefix) {
  add_switch();
  lean_recipe("bolt", R"({"project": {"flags": ["-fcf-protection"], "link_flags": ["-Wl,-z,force-ibt"]}})");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_EQ(shell(jumps_of("pick", outcome.binary("bolt"))), "notrackjmp*\n");
}

TEST_P(BoltWithCet, AJumpThroughMemoryIsFollowed) {
  add_switch();
  lean_recipe("pgo-bolt", R"({"project": {"flags": ["-fcf-protection", "-fno-pie"], "link_flags": ["-no-pie"]}})");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_EQ(shell(jumps_of("pick", outcome.binary("bolt"))), "notrackjmp*\n");
  EXPECT_EQ(execute({outcome.binary("bolt"), "work", "99"}).out, execute({outcome.binary("pgo"), "work", "99"}).out);
}

using Delivery = DriverTest;

TEST_F(Delivery, AResultThatDoesNotRunIsCaught) {
  copy_toolchain();
  // What GNU strip makes of BOLT's default layout crashes.
  replace_tool("llvm-strip", "exec strip \"$2\" -o \"$4\"");
  recipe(
      "bolt",
      R"({"stages": {"benchmark": null, "bolt": {"extra_flags": ["-use-gnu-stack=false"]}, "install": {"strip": true}}})");
  EXPECT_TRUE(stops(run(), 4, "broken-binary"));
  edit("recipe.json", R"("strip": true)", R"("strip": false)");
  EXPECT_TRUE(stops(run(), 4, "broken-binary", "does not survive GNU strip"));
}

TEST_F(Delivery, ACopyUnderAnotherNameIsNotTakenForTheProgram) {
  append_file(path("app.c"), R"(
extern char* program_invocation_short_name;
__attribute__((constructor)) static void by_name(void) { if (program_invocation_short_name[1] != 'p') abort(); }
)");
  add_to_project("install(TARGETS app)\ninstall(PROGRAMS $<TARGET_FILE:app> DESTINATION bin RENAME alias)");
  recipe("pgo", R"({"stages": {"benchmark": null, "baseline": null}})");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_EQ(outcome.binary("install").filename(), "app");
  EXPECT_TRUE(is_file(path("work/install/bin/alias")));
}

TEST_F(Delivery, ATestThatCallsTheBuildSystemDoesNotCountAgainstBolt) {
  add_to_project("enable_testing()\nadd_test(NAME builds COMMAND ${CMAKE_COMMAND} --build ${CMAKE_BINARY_DIR})");
  recipe("bolt", R"({"stages": {"benchmark": null, "install": {"tests": true, "against": "baseline"}}})");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_EQ(outcome.stage("install")["metrics"]["tests"].text(), "fail as on baseline");
}

TEST_F(Delivery, TwoProgramsOfOneNameAreBothInstalled) {
  add_to_project(
      "add_executable(other app.c work.c server.c)\n"
      "set_target_properties(other PROPERTIES OUTPUT_NAME app RUNTIME_OUTPUT_DIRECTORY second)");
  recipe("pgo", R"({"project": {"targets": ["app", "other"]}, "stages": {"benchmark": null, "baseline": null},
      "workloads": {"train": [{"run": ["${binary:app}", "work", "50000"]}, {"run": ["${binary:other}", "work", "50000"]}]}})");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_NE(outcome.binary("install", "app"), outcome.binary("install", "other"));
  EXPECT_THAT(glob_files(path("work/install"), "**/app"), testing::SizeIs(2));
}

TEST_F(Delivery, ALibraryWithoutASonameIsFoundBeforeItIsInPlace) {
  edit("CMakeLists.txt", "add_executable(app app.c work.c server.c)", R"(
set(CMAKE_INSTALL_RPATH ${CMAKE_INSTALL_PREFIX}/lib)
add_library(core SHARED work.c)
set_target_properties(core PROPERTIES NO_SONAME ON)
add_executable(app app.c server.c)
target_link_libraries(app core)
install(TARGETS app core))");
  recipe("pgo", R"({"stages": {"benchmark": null, "baseline": null}})");
  ASSERT_TRUE(passes(run()));
  EXPECT_THAT(shell("ldd work/install/bin/app"), HasSubstr("work/install/lib/libcore.so"));
}

TEST_F(Delivery, ABrokenResultDoesNotDisplaceAGoodOne) {
  copy_toolchain();
  replace_tool("llvm-strip", "exec strip \"$2\" -o \"$4\"");
  recipe("bolt", R"({"stages": {"benchmark": null}})");
  ASSERT_TRUE(passes(run()));
  const std::string good = read_file(path("work/install/bin/app"));
  recipe(
      "bolt",
      R"({"stages": {"benchmark": null, "bolt": {"extra_flags": ["-use-gnu-stack=false"]}, "install": {"strip": true}}})");
  EXPECT_TRUE(stops(run(), 4, "broken-binary", "Nothing was replaced"));
  // This one loads, and fails only once it is in place.
  edit("app.c", "if (argc < 3) return 2;", "if (argc < 3 || strstr(argv[0], \"/work/install/\")) return 2;");
  recipe("bolt", R"({"stages": {"benchmark": null}})");
  EXPECT_TRUE(stops(run(), 4, "broken-binary", "has been put back"));
  EXPECT_TRUE(read_file(path("work/install/bin/app")) == good);
}

TEST_F(Delivery, EarlierArchivesAndTheFilesOfANamesakeStay) {
  add_to_project("add_executable(tool app.c work.c server.c)");
  const auto install = [&](const std::string& target, const std::string& version) {
    write("recipe.json",
          fmt::format(R"({{"version": 1, "project": {{"targets": ["{}"]}}, "stages": {{"build": {{"kind": "build"}},
      "install": {{"kind": "install", "of": "build", "prefix": "local", "archive": "dist/{}.tar.gz"}}}}}})",
                      target, version));
    return passes(driver({"run", "recipe.json", "--json", "--work-dir", "work-" + target}));
  };
  ASSERT_TRUE(install("app", "1.0") && install("app", "1.1") && install("tool", "tool"));
  EXPECT_EQ(shell("echo local/bin/* dist/*.gz"),
            "local/bin/app local/bin/tool dist/1.0.tar.gz dist/1.1.tar.gz dist/tool.tar.gz\n");
}

TEST_F(Delivery, AMissingOutputFailsATestAndARefusedRecipeLeavesNoOldVerdict) {
  const auto test_with = [&](const std::string& outputs) {
    write("recipe.json",
          fmt::format(R"({{"version": 1, "workloads": {{"w": {{"run": ["${{binary}}", "work", "9"], "outputs": {}}}}},
      "stages": {{"build": {{"kind": "build"}}, "test": {{"kind": "test", "of": "build", "workload": "w"}}}}}})",
                      outputs));
    return run();
  };
  EXPECT_TRUE(stops(test_with(R"(["never.txt"])"), 1, "workload-failed", "did not make"));
  ASSERT_TRUE(passes(test_with("[]")));
  EXPECT_TRUE(stops(test_with("["), 2, "invalid-recipe"));
  EXPECT_FALSE(load_json(path("work/result.json"))["ok"].boolean());
  EXPECT_THAT(read_file(path("work/junit.xml")), HasSubstr("<failure type=\"invalid-recipe\""));
}

TEST_F(Delivery, InstallRulesGetWhatTheyNeedAndChangesAreNoticed) {
  write("manual.txt", "first");
  add_to_project(R"(add_executable(tool app.c work.c server.c)
add_custom_target(generate ALL DEPENDS made.txt)
add_custom_command(OUTPUT made.txt COMMAND touch made.txt)
install(TARGETS app COMPONENT program)
install(TARGETS tool)
install(FILES manual.txt ${CMAKE_BINARY_DIR}/made.txt DESTINATION share))");
  recipe("bolt", R"({"stages": {"benchmark": null}})");
  ASSERT_TRUE(passes(run()));
  EXPECT_TRUE(is_file(path("work/install/bin/tool")) && is_file(path("work/install/share/made.txt")));
  write("manual.txt", "second");
  EXPECT_EQ(run().with_status("ran"), "install");
  EXPECT_EQ(read_file(path("work/install/share/manual.txt")), "second");

  recipe("bolt", R"({"stages": {"benchmark": null, "install": {"components": ["progam"]}}})");
  EXPECT_TRUE(stops(run(), 2, "invalid-recipe", "Did you mean \"program\"?"));
  edit("recipe.json", "progam", "program");
  ASSERT_TRUE(passes(run()));
  EXPECT_THAT(glob_files(path("work/install"), "*"), ElementsAre(path("work/install/bin/app")));
}

}  // namespace
}  // namespace pgo
