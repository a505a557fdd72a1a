// Each kind of change between two runs that Ninja and CMake would miss by themselves.
#include "driver/formats/elf.hpp"
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

// A program that prints TAG, built and installed with no profile.
class Rerun : public DriverTest {
 protected:
  void SetUp() override {
    DriverTest::SetUp();
    write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.21)\nproject(tag C)\nadd_executable(app main.c)\n");
    write_program("#define TAG \"one\"");
    set_recipe();
  }

  void write_program(const std::string& top, const fs::path& name = "main.c") const {
    write(name, fmt::format("#include <stdio.h>\n{}\nint main(void) {{ return fputs(TAG, stdout) < 0; }}\n", top));
  }

  void set_recipe(const std::string& changes = "{}") const {
    write("base.json", R"({"version": 1, "project": {"targets": ["app"]},
        "stages": {"build": {"kind": "build", "lto": "thin"}, "install": {"kind": "install", "of": "build"}}})");
    Json top = json(changes);
    top.set_all(json(R"({"version": 1, "extends": "base.json"})"));
    write("recipe.json", top.dump());
  }

  // What the installed program prints after a run.
  std::string tag(const Environment& env = {}) const {
    const Outcome outcome = run({}, env);
    return outcome.status == 0 ? execute({path("work/install/bin/app")}).out : outcome.err;
  }

  // As `cp -p` of an old file leaves it.
  void write_old(const fs::path& name, std::string_view text) const {
    fs::last_write_time(write(name, text), fs::file_time_type::clock::now() - std::chrono::hours(1));
  }

  // A generator reads made.txt without saying so, and adds a line to runs.txt in the build directory.
  void tag_from_generator() const {
    write_program("#include \"made.h\"");
    write("made.txt", "#define TAG \"one\"");
    add_to_project(R"(add_custom_command(OUTPUT made.h COMMAND cp ${CMAKE_SOURCE_DIR}/made.txt made.h
                                   COMMAND echo ran >> runs.txt)
target_sources(app PRIVATE made.h)
target_include_directories(app PRIVATE ${CMAKE_BINARY_DIR}))");
  }

  // A rule that runs in every build copies a file that no watch sees, as it might ask a server.
  void copy_in_every_build(const std::string& copy) const {
    add_to_project(
        fmt::format("add_custom_target(ask COMMAND ${{CMAKE_COMMAND}} -E copy_if_different {} {} BYPRODUCTS "
                    "answer.txt)\nadd_dependencies(app ask)",
                    answer_.string(), copy));
  }

  TemporaryDirectory elsewhere_;
  fs::path answer_ = elsewhere_.path() / "answer";

  void tag_from_cmake(const std::string& code) const {
    write_program("");
    add_to_project(code + "\ntarget_compile_definitions(app PRIVATE TAG=\"${TAG}\")");
  }
};

TEST_F(Rerun, AnOptionForTheLinksCodeGeneratorIsNotServedFromItsCache) {
  write("Makefile", "app: main.o\n\t$(CC) $^ -o $@\n");
  const auto size_with = [&](const char* option) {
    set_recipe(fmt::format(R"({{"project": {{"system": "make", "link_flags": ["-Wl,-plugin-opt={}"]}}}})", option));
    return require_elf(run().binary("build")).code_size;
  };
  const uint64_t usual = size_with("-align-all-functions=4");
  EXPECT_GT(size_with("-align-all-functions=12"), usual + 1000);
}

TEST_F(Rerun, ARuleThatRunsInEveryBuildAndChangesNothingIsAllThatRuns) {
  write_file(answer_, "same");
  copy_in_every_build("answer.txt");
  ASSERT_EQ(tag(), "one");
  const int64_t tracked = change_time(path("work/stages/build/sources.json"));
  ASSERT_NE(tracked, 0);
  const Outcome outcome = run();
  EXPECT_EQ(outcome.stage("build")["status"].text(), "cached");
  EXPECT_THAT(read_file(path("work/stages/build/logs/build.log")), testing::HasSubstr("copy_if_different"));
  EXPECT_EQ(change_time(path("work/stages/build/sources.json")), tracked);
}

TEST_F(Rerun, AHeaderThatSuchARuleRewritesUnannouncedIsCompiledInTheSameRun) {
  write_file(answer_, "#define TAG \"one\"");
  copy_in_every_build("CMakeFiles/made.h");
  write_program("#include \"CMakeFiles/made.h\"");
  add_to_project("target_include_directories(app PRIVATE ${CMAKE_BINARY_DIR})");
  ASSERT_EQ(tag(), "one");
  write_file(answer_, "#define TAG \"two\"");
  EXPECT_EQ(tag(), "two");
}

TEST_F(Rerun, WhatAGeneratorReadsAfterSuchARuleIsFollowedFromThenOn) {
  write("a.txt", "a");
  write("b.txt", "b");
  write_file(answer_, path("a.txt").string());
  copy_in_every_build("answer.txt");
  add_to_project(R"(add_custom_command(OUTPUT data.txt COMMAND xargs cat < answer.txt > data.txt DEPENDS answer.txt)
add_custom_target(data DEPENDS data.txt)
add_dependencies(app data))");
  ASSERT_EQ(tag(), "one");
  write_file(answer_, path("b.txt").string());
  ASSERT_EQ(tag(), "one");
  write("b.txt", "edited");
  ASSERT_EQ(tag(), "one");
  EXPECT_EQ(read_file(path("work/stages/build/build/data.txt")), "edited");
}

TEST_F(Rerun, ANewFileThatAGeneratorReadToNoEffectIsFollowedToo) {
  write("data/a.txt", "a");
  write("gather.sh", fmt::format("cat '{}'/*.txt > all.txt", path("data").string()));
  add_to_project(R"(add_custom_command(OUTPUT all.txt COMMAND sh ${CMAKE_SOURCE_DIR}/gather.sh DEPENDS data)
target_sources(app PRIVATE all.txt))");
  ASSERT_EQ(tag(), "one");
  write("data/b.txt", "");
  ASSERT_EQ(tag(), "one");
  append_file(path("data/b.txt"), "b");
  ASSERT_EQ(tag(), "one");
  EXPECT_EQ(read_file(path("work/stages/build/build/all.txt")), "ab");
}

TEST_F(Rerun, ASourceIsKnownByItsContentWhateverItsTimeOrItsLink) {
  write_program("#include \"tag.h\"");
  write_old("two.h", "#define TAG \"two\"");
  write("tag.h", "#define TAG \"one\"");
  ASSERT_EQ(tag(), "one");
  shell("ln -sf two.h tag.h");
  EXPECT_EQ(tag(), "two");
  write_old("two.h", "#define TAG \"six\"");
  EXPECT_EQ(tag(), "six");
  shell("touch main.c");
  EXPECT_EQ(run().with_status("ran"), "");
}

TEST_F(Rerun, AnOldFileThatArrivesAfterAFailedBuildIsNoticed) {
  write("other.c", "oops");
  add_to_project("target_sources(app PRIVATE other.c)");
  ASSERT_TRUE(stops(run(), 1, "build-failed"));
  write("other.c", "");
  write_old("main.c", replace_all(read_file(path("main.c")), "one", "two"));
  EXPECT_EQ(tag(), "two");
}

TEST_F(Rerun, ANewHeaderShadowsAnotherOrAnswersHasInclude) {
  write_program("#include \"sub/tag.h\"\n#if __has_include(<extra.h>)\n#include <extra.h>\n#endif");
  write("second/sub/tag.h", "#define TAG \"one\"");
  add_to_project("target_include_directories(app PRIVATE first second)");
  ASSERT_EQ(tag(), "one");
  write_old("first/sub/tag.h", "#define TAG \"two\"");
  EXPECT_EQ(tag(), "two");
  write_old("sub/tag.h", "#define TAG \"beside\"");
  EXPECT_EQ(tag(), "beside");
  write_old("second/extra.h", "#undef TAG\n#define TAG \"extra\"");
  EXPECT_EQ(tag(), "extra");
}

TEST_F(Rerun, WhatConfiguringReadCounts) {
  write("VERSION", "a");
  write("script.sh", "cat data.txt");
  write("data.txt", "a");
  write("parts/1.part", "");
  tag_from_cmake(R"(set(CHOICE a CACHE STRING "")
file(READ VERSION version)
execute_process(COMMAND sh script.sh WORKING_DIRECTORY ${CMAKE_SOURCE_DIR} OUTPUT_VARIABLE output)
file(GLOB parts parts/*.part)
list(LENGTH parts count)
if(EXISTS ${CMAKE_SOURCE_DIR}/local.cmake)
  set(local +local)
endif()
find_path(FOUND optional.h PATHS ${CMAKE_SOURCE_DIR}/vendor)
if(FOUND)
  set(found +found)
endif()
set(TAG ${CHOICE}${version}${output}${count}$ENV{FLAVOUR}${local}${found}))");
  ASSERT_EQ(tag(), "aaa1");
  edit("CMakeLists.txt", "CHOICE a", "CHOICE b");
  EXPECT_EQ(tag(), "baa1");
  write_old("VERSION", "b");
  EXPECT_EQ(tag(), "bba1");
  write("data.txt", "b");
  EXPECT_EQ(tag(), "bbb1");
  write("parts/2.part", "");
  EXPECT_EQ(tag(), "bbb2");
  write("local.cmake", "");
  EXPECT_EQ(tag(), "bbb2+local");
  write("vendor/optional.h", "");
  EXPECT_EQ(tag(), "bbb2+local+found");
  write("unrelated.log", "");
  EXPECT_EQ(run().with_status("ran"), "");
  EXPECT_EQ(tag({{"FLAVOUR", "mint"}}), "bbb2mint+local+found");
}

TEST_F(Rerun, AFileThatACacheScriptIncludesCountsAndObjectsAreKept) {
  const TemporaryDirectory elsewhere;
  const fs::path common = elsewhere.path() / "common.cmake";
  write("cache.cmake", fmt::format("set(where {})\ninclude(${{where}})", common.string()));
  write_file(common, "set(TAG one CACHE STRING \"\")");
  write("config.h.in", "");
  write("other.c", "#include \"config.h\"");
  write_program("");
  add_to_project(R"(configure_file(config.h.in config.h)
target_sources(app PRIVATE other.c)
target_include_directories(app PRIVATE ${CMAKE_BINARY_DIR})
set_source_files_properties(main.c PROPERTIES COMPILE_DEFINITIONS TAG="${TAG}"))");
  set_recipe(R"({"project": {"caches": ["cache.cmake"]}})");
  ASSERT_EQ(tag(), "one");
  write_file(common, "set(TAG two CACHE STRING \"\")");
  EXPECT_EQ(tag(), "two");
  EXPECT_THAT(read_file(path("work/stages/build/logs/build.log")),
              AllOf(HasSubstr("main.c.o"), Not(HasSubstr("other.c.o"))));
}

TEST_F(Rerun, AVersionFromGitFollowsTheCheckout) {
  tag_from_cmake(
      "execute_process(COMMAND git describe --tags WORKING_DIRECTORY ${CMAKE_SOURCE_DIR} OUTPUT_VARIABLE TAG "
      "OUTPUT_STRIP_TRAILING_WHITESPACE)");
  const std::string commit = "git -c user.name=t -c user.email=t@example.org commit -q --allow-empty -m change";
  shell("git init -q && git add *.c *.txt && " + commit + " && git tag v1");
  ASSERT_EQ(tag(), "v1");
  shell(commit + " && git tag v2");
  EXPECT_EQ(tag(), "v2");
}

TEST_F(Rerun, AGeneratedFileThatTheProjectNoLongerMakesIsGone) {
  write_program("#include <tag.h>");
  write("fallback/tag.h", "#define TAG \"fallback\"");
  const std::string generate = R"(file(WRITE ${CMAKE_BINARY_DIR}/tag.h "#define TAG \"made\""))";
  add_to_project("target_include_directories(app PRIVATE ${CMAKE_BINARY_DIR} fallback)\n" + generate);
  ASSERT_EQ(tag(), "made");
  edit("CMakeLists.txt", generate, "");
  EXPECT_EQ(tag(), "fallback");
}

TEST_F(Rerun, FilesThatTheBuildReadsUndeclaredCount) {
  write_program(R"(#include "made.h"
extern const char blob[];
__asm__(".section .rodata\n.globl blob\nblob: .incbin \"" BLOB "\"\n.ascii \"" MADE "\"\n.byte 0\n.text");
#define TAG blob)");
  write("blob.txt", "old");
  write("made.txt", "#define MADE \"-one\"");
  add_to_project(R"(add_custom_command(OUTPUT made.h COMMAND cp ${CMAKE_SOURCE_DIR}/made.txt made.h)
target_sources(app PRIVATE made.h)
target_include_directories(app PRIVATE ${CMAKE_BINARY_DIR})
target_compile_definitions(app PRIVATE BLOB="${CMAKE_SOURCE_DIR}/blob.txt"))");
  ASSERT_EQ(tag(), "old-one");
  write("blob.txt", "new");
  EXPECT_EQ(tag(), "new-one");
  write("made.txt", "#define MADE \"-two\"");
  EXPECT_EQ(tag(), "new-two");
}

TEST_F(Rerun, AGeneratorSeesANewFileAndALinkThatLeadsElsewhere) {
  tag_from_generator();
  edit("CMakeLists.txt", "cp ${CMAKE_SOURCE_DIR}/made.txt made.h", "${CMAKE_SOURCE_DIR}/generate ${CMAKE_SOURCE_DIR}");
  write_script("generate", R"(echo "#define TAG \"$(cat $1/parts/*.txt $1/language)\"" > made.h)");
  shell("mkdir parts && printf 1 > parts/1.txt && printf en > en && printf de > de && ln -s en language");
  ASSERT_EQ(tag(), "1en");
  write("parts/2.txt", "2");
  EXPECT_EQ(tag(), "12en");
  shell("ln -sf de language");
  EXPECT_EQ(tag(), "12de");
  EXPECT_EQ(run().with_status("ran"), "");
}

TEST_F(Rerun, AGeneratorSeesANewFileWithAnotherExtension) {
  tag_from_generator();
  edit("CMakeLists.txt", "cp ${CMAKE_SOURCE_DIR}/made.txt made.h", "${CMAKE_SOURCE_DIR}/generate ${CMAKE_SOURCE_DIR}");
  write_script("generate", R"(echo "#define TAG \"$(cat $1/word.*)\"" > made.h)");
  write("word.en", "en");
  ASSERT_EQ(tag(), "en");
  write("word.de", "de");
  EXPECT_EQ(tag(), "deen");
}

TEST_F(Rerun, AnInstalledDirectoryFollowsItsModesAndItsEmptyDirectories) {
  write("data/script", "");
  add_to_project("install(TARGETS app)\ninstall(DIRECTORY data DESTINATION share USE_SOURCE_PERMISSIONS)");
  write("recipe.json", R"({"version": 1, "toolchain": "gcc", "project": {"targets": ["app"]},
      "stages": {"build": {"kind": "build"}, "install": {"kind": "install", "of": "build"}}})");
  ASSERT_TRUE(passes(run()));
  shell("chmod +x data/script");
  ASSERT_TRUE(passes(run()));
  EXPECT_TRUE(is_program(path("work/install/share/data/script")));
  shell("mkdir data/empty");
  ASSERT_TRUE(passes(run()));
  EXPECT_TRUE(is_folder(path("work/install/share/data/empty")));
}

TEST_F(Rerun, ConfiguringSeesANewFileThatItListsOrLooksFor) {
  write_program("");
  write("plugins/p", "");
  add_to_project(
      R"(execute_process(COMMAND ls -m WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}/plugins OUTPUT_VARIABLE P OUTPUT_STRIP_TRAILING_WHITESPACE)
find_file(LOCAL local.cfg PATHS ${CMAKE_SOURCE_DIR} NO_DEFAULT_PATH)
target_compile_definitions(app PRIVATE TAG="${P}$<BOOL:${LOCAL}>"))");
  ASSERT_EQ(tag(), "p0");
  write("plugins/q", "");
  EXPECT_EQ(tag(), "p, q0");
  write("local.cfg", "");
  EXPECT_EQ(tag(), "p, q1");
}

TEST_F(Rerun, ADamagedBuildDirectoryIsRepaired) {
  add_to_project("file(WRITE ${CMAKE_BINARY_DIR}/data.txt sound)");
  ASSERT_EQ(tag(), "one");
  for (const char* damage : {"rm -r CMakeFiles", "echo junk > build.ninja", "rm -r .cmake app", "echo junk > data.txt",
                             "echo junk > CMakeFiles/app.dir/main.c.o && rm app", "rm ../*.json"}) {
    shell(fmt::format("cd work/stages/build/build && {}", damage));
    EXPECT_EQ(tag(), "one") << damage;
    EXPECT_EQ(read_file(path("work/stages/build/build/data.txt")), "sound") << damage;
  }
}

TEST_F(Rerun, ATestSeesNewTestsTestProgramsAndData) {
  write("check.c", "int main(void) { return 0; }");
  write("copied.txt", "good");
  write("data/read.txt", "good");
  add_to_project(R"(enable_testing()
add_executable(check check.c)
configure_file(copied.txt copied.txt COPYONLY)
add_test(NAME app COMMAND app)
add_test(NAME check COMMAND check)
add_test(NAME copied COMMAND grep -q good copied.txt)
add_test(NAME read COMMAND grep -q good read.txt WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}/data))");
  set_recipe(
      R"({"workloads": {"w": {"ctest": {}}}, "stages": {"test": {"kind": "test", "of": "build", "workload": "w"}}})");
  for (const auto& [file, from, to] :
       std::vector<std::array<std::string, 3>>{{"check.c", "return 0", "return 1"},
                                               {"copied.txt", "good", "poor"},
                                               {"data/read.txt", "good", "poor"},
                                               {"CMakeLists.txt", "COMMAND app)", "COMMAND false)"}}) {
    ASSERT_TRUE(passes(run())) << file;
    edit(file, from, to);
    EXPECT_TRUE(stops(run(), 1, "workload-failed")) << file;
    edit(file, to, from);
  }
}

TEST_F(Rerun, DirectoriesGlobsAndWhatAScriptReadsAreInputsAndItsResultsAreNot) {
  for (const char* file : {"named/a", "globbed/a", "listed/a.dat", "results/old"}) write(file, "");
  write_script("script", "cat listed/*.dat; date +%N > results/new");
  set_recipe(R"({"workloads": {"w": {"shell": "\"$PGO_BINARY\" named globbed/* results; ./script"}},
                 "stages": {"test": {"kind": "test", "of": "build", "workload": "w"}}})");
  ASSERT_TRUE(passes(run()));
  for (const char* file : {"named/deep/b", "globbed/b", "listed/b.dat", "listed/a.dat"}) {
    EXPECT_EQ(run().with_status("ran"), "") << file;
    write(file, "new");
    EXPECT_EQ(run().with_status("ran"), "test") << file;
  }
}

TEST_F(Rerun, ATighterTimeoutIsTriedAndAnOldOutputDoesNotCount) {
  const auto test_with = [&](const std::string& keys) {
    set_recipe(fmt::format(
        R"({{"workloads": {{"w": {}}}, "stages": {{"test": {{"kind": "test", "of": "build", "workload": "w"}}}}}})",
        keys));
    return run();
  };
  ASSERT_TRUE(passes(test_with(R"({"shell": "\"$PGO_BINARY\"; sleep 0.5"})")));
  EXPECT_TRUE(stops(test_with(R"({"shell": "\"$PGO_BINARY\"; sleep 0.5", "timeout": 0.01})"), 1, "workload-failed"));
  write("out.txt", "from an earlier run");
  EXPECT_TRUE(
      stops(test_with(R"({"run": ["${binary}"], "outputs": ["out.txt"]})"), 1, "workload-failed", "did not make"));
}

TEST_F(Rerun, ASourceThatChangesDuringTheRunIsNamedAndLosesItsRevision) {
  set_recipe(R"({"stages": {"edit": {"kind": "command", "shell": "cp next.txt main.c", "after": "build"},
                            "again": {"kind": "build", "after": "edit"},
                            "undo": {"kind": "command", "shell": "git checkout -q main.c", "after": "again"}}})");
  write_program("#define TAG \"two\"", "next.txt");
  shell("git init -q && git add *.c *.txt && git -c user.name=t -c user.email=t@example.org commit -q -m first");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome, {"source-changed"}));
  EXPECT_THAT(text_of(outcome.findings()), HasSubstr("main.c changed during the run, after again had been built"));
  EXPECT_TRUE(outcome.json["sources"].items().at(0)["modified"].boolean());
  EXPECT_FALSE(run().json["sources"].items().at(0)["modified"].boolean());
  write("stdio.h", "#include_next <stdio.h>");
  add_to_project("target_include_directories(app PRIVATE .)");
  shell("git -c user.name=t -c user.email=t@example.org commit -q -a -m second");
  EXPECT_TRUE(run().json["sources"].items().at(0)["modified"].boolean()) << "it was built from an untracked header";
}

TEST_F(Rerun, ASourceThatChangesDuringItsBuildIsBuiltAgain) {
  write_program("#define TAG \"two\"", "next.txt");
  shell("touch -d '1 hour ago' next.txt");
  add_to_project(R"(add_custom_command(TARGET app PRE_LINK COMMAND cmp -s next.txt main.c || cp -p next.txt main.c
                   WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}))");
  EXPECT_EQ(tag(), "two");
}

TEST_F(Rerun, AnUndeclaredInputThatChangesDuringItsBuildIsReadAgain) {
  tag_from_generator();
  write("next.txt", "#define TAG \"two\"");
  add_to_project(R"(add_custom_command(TARGET app PRE_LINK COMMAND cmp -s next.txt made.txt || cp next.txt made.txt
                   WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}))");
  EXPECT_EQ(tag(), "two");
}

TEST_F(Rerun, AFileThatEachBuildWritesBackIsNoEdit) {
  tag_from_generator();
  write("list.txt", "main.c\n");
  add_to_project(R"(add_custom_target(tidy cp ${CMAKE_SOURCE_DIR}/list.txt copy.txt
                  COMMAND cp copy.txt ${CMAKE_SOURCE_DIR}/list.txt)
add_dependencies(app tidy))");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_THAT(outcome.err, Not(HasSubstr("during the build")));
  EXPECT_EQ(read_file(path("work/stages/build/build/runs.txt")), "ran\n");
  EXPECT_EQ(run().with_status("ran"), "");
}

TEST_F(Rerun, StagesNeverShareALibraryInTheSourceTreeOrThroughAPragma) {
  write("core.c", "const char* core(void) { return TAG; }");
  write_program("#pragma comment(lib, LIBRARY)\nconst char* core(void);\n#define TAG core()");
  add_to_project(R"(add_library(core STATIC core.c)
target_compile_definitions(core PRIVATE TAG="${TAG}")
set_target_properties(core PROPERTIES ARCHIVE_OUTPUT_DIRECTORY $<1:${CMAKE_SOURCE_DIR}/lib>)
add_dependencies(app core)
target_compile_definitions(app PRIVATE LIBRARY="$<TARGET_FILE:core>"))");
  set_recipe(
      R"({"stages": {"build": {"defines": {"TAG": "first"}}, "second": {"kind": "build", "defines": {"TAG": "second"}},
                            "install": {"of": "second"}}})");
  EXPECT_EQ(tag(), "second");
  EXPECT_FALSE(fs::exists(path("lib")));
}

TEST_F(Rerun, ReadingABinaryIsNotRunningIt) {
  const auto test_with = [&](const std::string& command) {
    set_recipe(fmt::format(R"({{"workloads": {{"w": {{"shell": {}}}}}, "stages": {{"other": {{"kind": "build"}},
                                "test": {{"kind": "test", "of": "build", "workload": "w", "after": "other"}}}}}})",
                           Json(command).dump()));
    return run();
  };
  EXPECT_TRUE(passes(test_with("\"$PGO_BINARY\"; tar cf /dev/zero work/stages/oth*")));
  EXPECT_TRUE(passes(test_with("sha256sum \"$PGO_BINARY\""), {"wrong-binary"}));
}

TEST_F(Rerun, AResultThatCannotBeWrittenIsAFailure) {
  for (const char* command : {"plan recipe.json --json", "explain", "--version"})
    EXPECT_EQ(execute({"sh", "-c", fmt::format("\"$0\" {} > /dev/full", command), driver_program()}).status, 1)
        << command;
}

}  // namespace
}  // namespace pgo
