// Projects that fight the driver's flags.
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

using Injection = DriverTest;
using InjectionOnEach = OnEachLlvm;
RUN_ON_EACH_LLVM(InjectionOnEach);

TEST_P(InjectionOnEach, WinsOverOverwrittenFlagsWerrorAndStripping) {
  add_to_project(R"(
set(CMAKE_C_FLAGS "-Wall -Werror")
set(CMAKE_EXE_LINKER_FLAGS "-Werror -s -Wl,-z,now,--build-id=none,-x")
set_target_properties(app PROPERTIES COMPILE_OPTIONS "-DOWN" LINK_OPTIONS "LINKER:--strip-all")
set(CMAKE_REQUIRED_FLAGS -Werror)
include(CheckCSourceCompiles)
check_c_source_compiles("int main(void) { return 0; }" PROBE_COMPILES)
if(NOT PROBE_COMPILES OR NOT OWN_INCLUDE_RAN)
  message(FATAL_ERROR "the configuration was disturbed")
endif())");
  write("own.cmake", "set(OWN_INCLUDE_RAN ON)");
  lean_recipe("pgo-bolt", R"({"project": {"defines": {"CMAKE_PROJECT_INCLUDE": "${source}/own.cmake"}},
                              "stages": {"train": {"continuous": true}}})");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome, {"flags-overridden"}));
  EXPECT_EQ(calls(outcome.profile("train")), 50000);
  EXPECT_THAT(shell("llvm-readelf -d " + outcome.binary("bolt").string()), HasSubstr("BIND_NOW"));
  EXPECT_THAT(read_file(path("work/stages/pgo/build/compile_commands.json")), HasSubstr("-DOWN"));
}

TEST_F(Injection, AStripStepIsNamed) {
  add_to_project("add_custom_command(TARGET app POST_BUILD COMMAND strip $<TARGET_FILE:app>)");
  lean_recipe("bolt");
  const Outcome outcome = run();
  EXPECT_TRUE(stops(outcome, 4, "no-relocations", "removes them: strip "));
  EXPECT_EQ(outcome.with_status("failed"), "baseline");
}

TEST_F(Injection, ALostBuildIdIsNamed) {
  add_to_project("add_custom_command(TARGET app POST_BUILD COMMAND objcopy -R .note.gnu.build-id $<TARGET_FILE:app>)");
  lean_recipe("pgo");
  EXPECT_TRUE(stops(run(), 4, "no-build-id", "objcopy"));
}

TEST_F(Injection, FlagsThatNeverArriveAreNamedBeforeTheBuild) {
  lean_recipe("pgo");
  edit("CMakeLists.txt", "project(sample C)", "set(CMAKE_C_COMPILER gcc)\nproject(sample C)");
  EXPECT_TRUE(stops(run(), 4, "flags-not-applied", "gcc"));
  edit("CMakeLists.txt", "set(CMAKE_C_COMPILER gcc)", "set(CMAKE_PROJECT_INCLUDE ${CMAKE_SOURCE_DIR}/own.cmake)");
  write("own.cmake", "");
  EXPECT_TRUE(stops(run({"--redo", "instrumented"}), 4, "flags-not-applied", "CMAKE_PROJECT_INCLUDE"));
  EXPECT_FALSE(is_file(path("work/stages/instrumented/build/app")));
}

TEST_F(Injection, AFileThatOptsOutIsNamed) {
  add_to_project("set_source_files_properties(server.c PROPERTIES COMPILE_OPTIONS -fno-profile-generate)");
  lean_recipe("pgo");
  const Outcome outcome = run({"--until", "instrumented"});
  ASSERT_TRUE(passes(outcome, {"flags-not-applied"}));
  EXPECT_THAT(text_of(outcome.findings()), HasSubstr("-fno-profile-generate undoes the driver's flags for server.c"));
}

TEST_F(Injection, CountersWithoutTheirRuntimeAreNamed) {
  add_to_project(R"(set(CMAKE_C_LINK_EXECUTABLE "<CMAKE_C_COMPILER> <OBJECTS> -o <TARGET>"))");
  // Without value sites, nothing refers to the runtime, and the link succeeds.
  lean_recipe("pgo", R"({"stages": {"instrumented": {"instrument": "frontend"}}})");
  EXPECT_TRUE(stops(run(), 4, "flags-not-applied", "not the runtime that writes them"));
}

TEST_F(Injection, StaticAndAlreadyBoltedProgramsAreRefused) {
  lean_recipe("bolt");
  add_to_project("target_link_options(app PRIVATE -static-pie)");
  EXPECT_TRUE(stops(run(), 4, "unsuitable-binary", "linked statically"));
  edit("CMakeLists.txt", "target_link_options(app PRIVATE -static-pie)",
       fmt::format("add_custom_command(TARGET app POST_BUILD COMMAND {}/llvm-bolt app -o bolted COMMAND mv bolted app)",
                   llvm_bin().string()));
  EXPECT_TRUE(stops(run(), 4, "unsuitable-binary", "through BOLT already"));
}

TEST_F(Injection, UsersTextStaysText) {
  const std::string text = R"(a b 'c' $HOME $(x) $<CONFIG> > , ]] ]=] \n # é)";
  append_file(path("app.c"), "const char* from_the_flag = TEXT;\n");
  add_to_project(R"(file(WRITE ${CMAKE_BINARY_DIR}/define.txt "${FROM_THE_DEFINE}"))");
  lean_recipe("pgo", R"({"params": {"TEXT": {}},
      "project": {"flags": ["-DTEXT=\"${TEXT}\""], "defines": {"FROM_THE_DEFINE": "${TEXT} ; \" $${A}."}},
      "workloads": {"train": {"run": ["sh", "-c", "printf %s \"$1\" > argument.txt; \"$0\" work 50000", "${binary}", "${TEXT}"]}}})");
  const Outcome outcome = run({"--set", "TEXT=" + text, "--until", "train"});
  ASSERT_TRUE(passes(outcome));
  EXPECT_TRUE(contains(read_file(outcome.binary("instrumented")), replace_all(text, "\\n", "\n")));
  EXPECT_EQ(read_file(path("work/stages/instrumented/build/define.txt")), text + " ; \" ${A}.");
  EXPECT_EQ(read_file(path("argument.txt")), text);
}

TEST_F(Injection, TheProjectsOwnLaunchersStillRun) {
  write_script("launcher", fmt::format("echo \"$1\" >> {}\nexec \"$@\"", path("launched").string()));
  add_to_project("set_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE ${CMAKE_SOURCE_DIR}/launcher)");
  write("launched", "");
  lean_recipe("pgo", R"({"writable": ["launched"]})");
  ASSERT_TRUE(passes(run()));
  const std::string launched = read_file(path("launched"));
  // Each of three files is parsed once, and preprocessed and compiled in each of two builds.
  EXPECT_THAT(split_lines(launched), AllOf(testing::SizeIs(15), testing::Each(testing::EndsWith("/clang"))));
}

TEST_F(Injection, ACommandThatNamesAGeneratorInTheSourceTreeRunsTheNewOne) {
  write(
      "gen.c",
      "int puts(const char*);\nint main(void) { return puts(\"const char* made = \\\"by the new one\\\";\") < 0; }\n");
  shell("mkdir bin && cp /bin/true bin/gen");
  add_to_project(R"(set(EXECUTABLE_OUTPUT_PATH ${CMAKE_SOURCE_DIR}/bin)
add_executable(gen gen.c)
add_custom_command(OUTPUT made.c COMMAND ${EXECUTABLE_OUTPUT_PATH}/gen > made.c DEPENDS gen)
target_sources(app PRIVATE made.c))");
  lean_recipe("pgo");
  const Outcome outcome = run({"--until", "train"});
  ASSERT_TRUE(passes(outcome));
  EXPECT_THAT(read_file(outcome.binary("instrumented")), HasSubstr("by the new one"));
  EXPECT_TRUE(read_file(path("bin/gen")) == read_file("/bin/true"));
  EXPECT_EQ(run({"--until", "train"}).with_status("ran"), "");
}

TEST_F(Injection, ARuleThatInstallsFromTheSourceTreeGetsTheNewProgram) {
  shell("mkdir bin && cp /bin/true bin/app");
  add_to_project("set(EXECUTABLE_OUTPUT_PATH ${CMAKE_SOURCE_DIR}/bin)\ninstall(DIRECTORY bin/ DESTINATION tools)");
  recipe("pgo", R"({"stages": {"benchmark": null, "baseline": null}})");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_FALSE(fs::is_symlink(path("work/install/tools/app")));
  EXPECT_THAT(shell("work/install/tools/app work 9"), Not(IsEmpty()));
}

TEST_F(Injection, OutputsThatNoCommandNamesNeedNoCopyOfTheSource) {
  add_to_project(
      "set(EXECUTABLE_OUTPUT_PATH ${CMAKE_SOURCE_DIR})\nset(LIBRARY_OUTPUT_PATH ${CMAKE_SOURCE_DIR}/lib)\n"
      "add_library(objects OBJECT work.c)");
  lean_recipe("pgo");
  ASSERT_TRUE(passes(run({"--until", "instrumented"})));
  EXPECT_FALSE(fs::exists(path("work/stages/instrumented/source")));
}

TEST_F(Injection, BinariesMeantForTheSourceTreeStayInTheBuild) {
  add_to_project("set_target_properties(app PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_SOURCE_DIR}/bin)");
  lean_recipe("pgo");
  const Outcome outcome = run({"--until", "train"});
  ASSERT_TRUE(passes(outcome));
  EXPECT_EQ(outcome.binary("instrumented"), path("work/stages/instrumented/build/bin/app"));
  EXPECT_FALSE(fs::exists(path("bin")));
}

}  // namespace
}  // namespace pgo
