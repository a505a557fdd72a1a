// Unusual commands and layouts under an export give what they give without it.
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

class ExportedCommands : public DriverTest {
 protected:
  void export_run() const {
    ASSERT_EQ(run().status, 0);
    ASSERT_EQ(driver({"export", "recipe.json", "--work-dir", "work", "-o", "pgo"}).status, 0);
  }

  void export_makefile(const std::string& text) {
    fs::remove(path("CMakeLists.txt"));
    write("Makefile", text);
    lean_recipe("pgo");
    export_run();
  }

  std::string with_profile(const std::string& command) const {
    return shell(fmt::format("CC=clang sh pgo/with-profile {} 2>&1", command));
  }
  std::string strictly(const std::string& command) const {
    return shell(fmt::format("CC=clang PGO_EXPORT_REQUIRE=ON sh pgo/with-profile {} 2>&1", command));
  }

  static constexpr const char* in_one_command = "app: app.c work.c server.c\n\t$(CC) -O2 $^ -o app\n";
};

TEST_F(ExportedCommands, ALinkedSourceKeepsItsOwnHeaders) {
  write("common/v.c", "#include \"conf.h\"\nconst char* which = WHICH;\n");
  write("common/conf.h", "#define WHICH \"from common\"\n");
  write("x/conf.h", "#define WHICH \"from x\"\n");
  fs::create_symlink("../common/v.c", path("x/v.c"));
  export_makefile("CFLAGS = -O2\napp: app.o work.o server.o x/v.o\n");
  EXPECT_THAT(strictly("make"), HasSubstr("compiled 4 of the files"));
  EXPECT_THAT(read_file(path("x/v.o")), AllOf(HasSubstr("from x"), Not(HasSubstr("from common"))));
}

TEST_F(ExportedCommands, OneThatCompilesAndLinksKeepsItsOptionsAndItsListOfHeaders) {
  append_file(path("server.c"), "#ifdef LIB\n__attribute__((used, retain)) const char library[] = LIB;\n#endif\n");
  export_makefile(in_one_command);
  EXPECT_THAT(strictly("clang -O2 -MMD -D 'LIB=\"libfoo.so.1\"' app.c work.c server.c -l m -o ./app"),
              HasSubstr("compiled 3"));
  EXPECT_THAT(read_file(path("app")), HasSubstr("libfoo.so.1"));
  EXPECT_THAT(read_file(path("app.d")), AllOf(testing::ContainsRegex("^(./)?app: "), HasSubstr("sample.h")));
}

TEST_F(ExportedCommands, AnUnoptimizedProjectIsRefusedUntilTheRecipeOptimizesIt) {
  fs::remove(path("CMakeLists.txt"));
  write("Makefile", "CFLAGS = -O0\napp: app.o work.o server.o\n");
  lean_recipe("pgo");
  ASSERT_EQ(run().status, 0);
  EXPECT_THAT(driver({"export", "recipe.json", "--work-dir", "work", "-o", "pgo"}).err, HasSubstr("unoptimized-build"));
  lean_recipe("pgo", R"({"project": {"flags": ["-O2"]}})");
  export_run();
  EXPECT_THAT(strictly("make"), HasSubstr("compiled 3 of the files"));
}

TEST_F(ExportedCommands, OneThatCannotBeTakenApartRunsAsItIs) {
  export_makefile(in_one_command);
  write("sources", "app.c work.c server.c");
  write("empty.S", "");
  for (const char* command : {"clang -O2 @sources -o made", "clang -O2 -x c app.c work.c server.c -o made",
                              "clang -O2 -c work.c server.c empty.S && mv empty.o made"}) {
    with_profile(command);
    EXPECT_TRUE(fs::remove(path("made"))) << command;
  }
}

TEST_F(ExportedCommands, ACompilerWorksWithoutTheEnvironmentAndAfterTheCommand) {
  export_makefile(in_one_command);
  EXPECT_THAT(strictly(R"(sh -c 'command -v clang > found; env -i PATH="$PATH" clang -O2 -c work.c')"),
              HasSubstr("compiled 1"));
  EXPECT_THAT(shell("\"$(cat found)\" --version"), HasSubstr("clang"));
}

TEST_F(ExportedCommands, ACompilerFromElsewhereIsNotTakenForTheSystemsOwn) {
  export_makefile(in_one_command);
  write_script("cross/gcc", "echo crossed");
  write("two.mk", "all:\n\t@$(CC)\n\t@gcc -dumpmachine\n");
  EXPECT_THAT(with_profile("make -f two.mk CC=$PWD/cross/gcc"), testing::ContainsRegex("crossed\n[^\n]*linux"));
}

TEST_F(ExportedCommands, RequireAcceptsWhatTheRunDidTooAndFailsACompilerOutOfReach) {
  export_makefile("CFLAGS = -O2\napp: app.o work.o server.o\nserver.o: CFLAGS = -O0\n");
  EXPECT_THAT(strictly("make"), HasSubstr("compiled 2"));
  EXPECT_THAT(strictly("make"), HasSubstr("nothing to compile"));
  EXPECT_EQ(execute({"sh", "pgo/with-profile", "/usr/bin/gcc", "-c", "work.c"}, {{"PGO_EXPORT_REQUIRE", "ON"}}).status,
            1);
}

TEST_F(ExportedCommands, GccsCoverageFilesStay) {
  toolchain_ = "gcc";
  export_makefile(in_one_command);
  write("work.gcda", "mine");
  with_profile("sh -c 'gcc -O2 -c work.c && cp work.gcda kept && gcc -O2 --coverage -c work.c'");
  EXPECT_EQ(read_file(path("kept")), "mine");
  EXPECT_TRUE(is_file(path("work.gcno")));
}

TEST_F(ExportedCommands, SourcesAboveTheCmakeProjectAreNotNamedByTheirWholePaths) {
  toolchain_ = "gcc";
  shell("git init -q . && rm CMakeLists.txt");
  write("make/cmake/CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)\nproject(sample C)\ninclude(../../pgo/pgo.cmake OPTIONAL)\n"

        "file(GLOB sources ../../*.c)\nadd_executable(app ${sources})\n");

  lean_recipe("pgo", R"({"project": {"source": "make/cmake"}})");
  export_run();
  EXPECT_EQ(shell("grep -rlF \"${PWD#/}\" pgo || true"), "");
}

TEST_F(ExportedCommands, CmakeCopesWithANewFileAnOldLauncherAndANoisyShell) {
  toolchain_ = "gcc";
  add_to_project("include(pgo/pgo.cmake OPTIONAL)");
  lean_recipe("pgo");
  export_run();
  write("added.c", "int added(void) { return 1; }\n");
  add_to_project(
      "target_sources(app PRIVATE added.c)\nset_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE \"SOME=thing nice\")");
  write_script("noisy/sh", "echo warning >&2; exec /bin/sh \"$@\"");
  EXPECT_THAT(shell("PATH=$PWD/noisy:$PATH CC=gcc cmake -B out -G Ninja -DCMAKE_BUILD_TYPE=Release "
                    "-DPGO_EXPORT_REQUIRE=ON && ninja -C out"),
              HasSubstr("with the profile"));
}

TEST_F(ExportedCommands, AnEditedVariantOutlastsTheExportOfAnother) {
  lean_recipe("pgo");
  export_run();
  append_file(path("pgo/data/clang-22/settings.sh"), "# mine\n");
  toolchain_ = "gcc";
  export_run();
  EXPECT_TRUE(is_file(path("pgo/data/clang-22/counters.proftext")));
  EXPECT_THAT(load_json(path("pgo/export.json"))["variants"].keys(), ElementsAre("clang-22", "gcc-12"));
}

}  // namespace
}  // namespace pgo
