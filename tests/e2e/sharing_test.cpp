// The shared front end must never give another object than a direct compile would.
#include "driver/util/hash.hpp"
#include "driver/util/shell.hpp"
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

constexpr const char* program = R"(#include <cstdio>
#include "generated.h"
#include "value.h"
struct Shape { virtual ~Shape() = default; virtual int size(int n) const { return n % 3; } };
struct Square : Shape { int size(int n) const override { if (n < 0) throw n; return n % 7 == 0 ? n * n : 1; } };
Shape* make(int kind) { return kind > 0 ? new Square : new Shape; }
int sum(const Shape& shape, int times);
int total(const Shape& shape, int n) { return shape.size(n); }
int main(int argc, char**) { std::printf("%d %d %d %d\n", VALUE, GENERATED, DEFINED, sum(*make(argc), 50000)); }
)";

class SharingTest : public DriverTest {
 protected:
  void SetUp() override {
    DriverTest::SetUp();
    write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.21)
project(shapes C CXX)
set(GENERATED 2)
configure_file(generated.in generated.h)
add_executable(app main.cpp sum.cpp)
target_include_directories(app PRIVATE ${CMAKE_BINARY_DIR} early "lâte one" other)
target_compile_definitions(app PRIVATE DEFINED=3)
)");
    write("generated.in", "#define GENERATED generated()\ninline int generated() { return @GENERATED@; }\n");
    write("lâte one/value.h", "#define VALUE 1\n");
    write("other/value.h", "#define VALUE 8\n");
    write("main.cpp", program);
    write("sum.cpp",
          "struct Shape;\nint total(const Shape&, int);\nstatic int calls;\n"
          "int sum(const Shape& shape, int times) { int all = 0; while (times--) all ^= total(shape, times) + calls++; "
          "return all; }\n");
  }

  // Two plain builds, of which the second could take all from the first.
  void two_builds(const std::string& second = "", const std::string& project = "") const {
    write(
        "recipe.json",
        fmt::format(
            R"({{"version": 1, "project": {{"targets": ["app"], {}}}, "stages": {{"first": {{"kind": "build"}}, "second": {{"kind": "build", {}}}}}}})",
            project, second));
  }

  // What the second build's program prints first, and how many of its files were shared.
  std::string second_build() const {
    const Outcome outcome = run({"--redo", "second"});
    if (outcome.status != 0) return outcome.err;
    return fmt::format("{}, {} shared", shell(shell_quote(outcome.binary("second").string())).substr(0, 5),
                       outcome.stage("second")["metrics"]["front_end"]["reused"].count());
  }
};

class Sharing : public SharingTest, public testing::WithParamInterface<int> {
 protected:
  Sharing() { llvm_ = GetParam(); }
};
RUN_ON_EACH_LLVM(Sharing);

TEST_P(Sharing, SharedAndDirectBuildsGiveIdenticalBinaries) {
  const Strings stages{"baseline", "instrumented", "cs-instrumented", "without-lto", "pgo"};
  for (const char* type : {"Release", "RelWithDebInfo"}) {
    std::map<std::string, std::string> direct;
    for (const bool shared : {false, true}) {
      recipe(
          "cspgo-bolt",
          fmt::format(R"({{"project": {{"share_front_end": {}, "defines": {{"CMAKE_BUILD_TYPE": "{}"}}}}, "stages": {{
          "without-lto": {{"kind": "build", "profile": "train"}}, "bolt-train": null, "bolt": null, "benchmark": null, "install": null}}}})",
                      shared, type));
      remove_tree(path("work/stages"));
      const Outcome outcome = run();
      ASSERT_TRUE(passes(outcome));
      for (const auto& stage : stages) {
        const std::string binary = read_file(outcome.binary(stage));
        EXPECT_TRUE(direct.try_emplace(stage, binary).first->second == binary) << type << " " << stage;
        EXPECT_EQ(outcome.stage(stage)["metrics"]["front_end"]["reused"].count(), shared && stage != "baseline" ? 2 : 0)
            << type << " " << stage;
      }
    }
  }
}

TEST_P(Sharing, AGeneratedSourceIsSharedAndStillNamedAsBefore) {
  write("made.in", "#include <cstdio>\nstatic const int shown = std::puts(__FILE__);\n");
  add_to_project(
      "configure_file(made.in made/made.cpp)\ntarget_sources(app PRIVATE ${CMAKE_BINARY_DIR}/made/made.cpp)");
  two_builds("", R"("defines": {"CMAKE_BUILD_TYPE": "RelWithDebInfo"})");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_EQ(outcome.stage("second")["metrics"]["front_end"]["reused"].count(), 3);
  // By hand, CMake's own command names the file by its whole path.
  EXPECT_EQ(shell(R"(cd work/stages/second/build && object=CMakeFiles/app.dir/made/made.cpp.o && cp $object shared.o &&
      ! grep -qF "$PWD" shared.o && ninja -t commands -s $object | sed 's/.* -- //' | sh && strip -g $object shared.o &&
      cmp $object shared.o && echo same)"),
            "same\n");
}

// ThinLTO renames a static that another file comes to use, with a hash of its module. That hash covers the names of
// temporaries, which clang keeps only when it starts from bitcode.
class SharingWithPromotedStatics : public OnEachLlvm {
 protected:
  void SetUp() override {
    OnEachLlvm::SetUp();
    append_file(path("work.c"),
                "static volatile int ticks;\n__attribute__((always_inline)) int tick(void) { return ticks++; }\n");
    append_file(path("app.c"), "int tick(void);\n__attribute__((constructor)) static void first(void) { tick(); }\n");
  }

  // The program without its build id and local symbols, and then all its symbols without those hashes.
  std::pair<std::string, std::string> build(const std::string& builtin, bool shared) const {
    lean_recipe(builtin, fmt::format(R"({{"project": {{"share_front_end": {}}},
        "workloads": {{"train": {{"run": ["${{binary}}", "work", "40000000"]}}}}}})",
                                     shared));
    const Outcome outcome = run();
    EXPECT_TRUE(passes(outcome));
    const Json& files = outcome.stage(builtin)["metrics"]["front_end"];
    EXPECT_EQ(files["parsed"].count() + files["reused"].count(), shared ? 3 : 0);
    fs::copy_file(outcome.binary(builtin), path("built"), fs::copy_options::overwrite_existing);
    shell(fmt::format("{}/llvm-objcopy -R .note.gnu.build-id --discard-all built bare", llvm_bin().string()));
    return {hash_file(path("bare")),
            shell(fmt::format(R"({}/llvm-nm -p built | sed 's/\.llvm\.[0-9]*/.llvm.HASH/')", llvm_bin().string()))};
  }
};
RUN_ON_EACH_LLVM(SharingWithPromotedStatics);

// The second run keeps the first one's profile, since the trained program comes out the same.
TEST_P(SharingWithPromotedStatics, OnlyTheHashesInTheirNamesMayDiffer) {
  for (const char* builtin : {"pgo", "autofdo"}) {
    const auto direct = build(builtin, false);
    EXPECT_THAT(direct.second, HasSubstr("ticks.llvm.HASH")) << builtin;
    EXPECT_EQ(build(builtin, true), direct) << builtin;
  }
}

TEST_P(Sharing, APrecompiledHeaderIsBuiltOnceAndRealFlagsChangeNothing) {
  write("common.hpp", "#include <cstdio>\ntemplate <typename T> T scaled(T x) { return (x * 3) + (x / 7); }\n");
  append_file(
      path("sum.cpp"),
      "float mean(const float* all, int n) { float sum = 0; while (n--) sum += scaled(all[n]); return sum; }\n");
  add_to_project(
      "target_precompile_headers(app PRIVATE common.hpp)\nset(CMAKE_NINJA_FORCE_RESPONSE_FILE ON)\n"
      "target_compile_options(app PRIVATE -g -ffast-math -mavx2 -ffat-lto-objects \"SHELL:-mllvm -inline-deferral\" "
      "\"SHELL:-Xclang -fno-pch-timestamp\" -Wp,-D_FORTIFY_SOURCE=2)");
  std::map<std::string, std::string> direct;
  Outcome outcome;
  for (const bool shared : {false, true}) {
    recipe("pgo",
           fmt::format(R"({{"project": {{"share_front_end": {}}}, "stages": {{"benchmark": null, "install": null}}}})",
                       shared));
    remove_tree(path("work/stages"));
    ASSERT_TRUE(passes(outcome = run()));
    for (const char* stage : {"baseline", "instrumented", "pgo"})
      EXPECT_EQ(direct.try_emplace(stage, hash_file(outcome.binary(stage))).first->second,
                hash_file(outcome.binary(stage)))
          << stage;
  }
  EXPECT_EQ(outcome.stage("pgo")["metrics"]["front_end"]["reused"].count(), 3);
  const fs::path header = glob_files(path("work/stages/pgo"), "**/*.pch").at(0);
  EXPECT_EQ(fs::file_size(header), 0);
  EXPECT_EQ(run().with_status("ran"), "");
}

TEST_F(SharingTest, APrecompiledHeaderThatWasPutOffIsBuiltWhenAFileNeedsIt) {
  write("common.hpp", "#define DEFINED_TOO 1\n");
  append_file(path("main.cpp"), "const char* home = HOME;\nint one = DEFINED_TOO;\n");
  append_file(path("sum.cpp"), "const char* date = __DATE__;\n");
  add_to_project(
      "target_precompile_headers(app PRIVATE common.hpp)\n"
      "target_compile_definitions(app PRIVATE HOME=\"${CMAKE_BINARY_DIR}\")");
  two_builds();
  EXPECT_EQ(second_build(), "1 2 3, 1 shared");
  EXPECT_EQ(run().with_status("ran"), "");
}

// A preprocessor that lost any of the header's state would miss picked.h, and with it the change.
TEST_P(Sharing, UsersOfAPrecompiledHeaderAreReadInTheStateThatItLeaves) {
  write("common.hpp", "#include \"level.h\"\n#undef LEVEL\n#define LEVEL 2\n#undef DROPPED\n");
  write("lâte one/value.h",
        "#include \"level.h\"\n#if LEVEL == 2 && !defined(DROPPED)\n#include \"picked.h\"\n"
        "#else\n#define VALUE 0\n#endif\n");
  add_to_project(
      "target_precompile_headers(app PRIVATE common.hpp)\ntarget_compile_definitions(app PRIVATE DROPPED)\n"
      "target_include_directories(app PRIVATE .)\ntarget_compile_options(app PRIVATE -Wall -Werror)");
  two_builds();
  // Each way to start level.h, and whether the macros can then stand in for the header.
  const std::map<std::string, size_t> starts{{"// Note\r\n#  pragma once\r\n#if 1\r\n", 1},
                                             {"#ifndef GUARD\n#define GUARD\n#pragma once\n", 1},
                                             {"#ifdef __clang__\n#pragma once\n", 0}};
  for (const auto& [start, kept] : starts) {
    write("level.h", start + "#undef LEVEL\n#define LEVEL 1\n#endif\n");
    for (const std::string value : {"4", "5"}) {
      write("picked.h", "#define VALUE " + value + "\n");
      EXPECT_EQ(second_build(), value + " 2 3, 3 shared") << start;
    }
    EXPECT_EQ(glob_files(path("work/stages/second"), "**/*.pch.macros").size(), kept) << start;
    const std::string read = shell("ninja -C work/stages/second/build -t deps CMakeFiles/app.dir/main.cpp.o");
    EXPECT_THAT(read, AllOf(HasSubstr("picked.h"), HasSubstr("common.hpp"))) << start;
    EXPECT_EQ(contains(read, ".pch.macros"), kept == 1) << start;
  }
}

TEST_F(SharingTest, WhatCcacheLacksIsStillParsedOnce) {
  recipe("pgo", R"({"project": {"launcher": "ccache"}, "stages": {"benchmark": null, "install": null}})");
  const Environment cache{{"CCACHE_DIR", path("ccache")}};
  const Outcome cold = run({}, cache);
  ASSERT_TRUE(passes(cold));
  EXPECT_EQ(cold.stage("pgo")["metrics"]["front_end"]["reused"].count(), 2);
  EXPECT_EQ(run({"--redo", "pgo"}, cache).stage("pgo")["metrics"]["front_end"]["direct"]["ccache had it"].count(), 2);
}

TEST_F(SharingTest, AGeneratorIsCompiledOnceAndNeverInstrumented) {
  write("generator.c", "#include <stdio.h>\nint main(void) { return puts(\"int made;\") < 0; }\n");
  add_to_project(
      "add_executable(generator generator.c)\nadd_custom_command(OUTPUT made.c COMMAND generator > made.c)\n"
      "target_sources(app PRIVATE made.c)");
  write_script("spy", fmt::format("echo \"$@\" >> '{}'\nexec \"$@\"", path("spied").string()));
  write("spied", "");
  recipe("pgo", fmt::format(R"({{"project": {{"launcher": "{}"}}, "writable": ["spied"],
                                 "stages": {{"benchmark": null, "install": null}}}})",
                            path("spy").string()));
  ASSERT_TRUE(passes(run()));
  EXPECT_EQ(shell("grep -c -e '-o CMakeFiles/generator.dir/generator.c.o ' spied"), "1\n");
  EXPECT_THAT(read_file(path("work/stages/instrumented/build/CMakeFiles/generator.dir/generator.c.o")),
              Not(HasSubstr("__llvm_prf")));
}

TEST_P(Sharing, ACacheServesTheNextNightAndGivesTheSameBinaries) {
  recipe("pgo", R"({"project": {"flags": ["-g"]}, "stages": {"benchmark": null, "install": null}})");
  // How many files the first build took from the cache, and the optimized program.
  const auto night = [&](const Strings& more) {
    remove_tree(path("work"));
    const Outcome outcome = run(more);
    EXPECT_TRUE(passes(outcome));
    return std::pair{outcome.stage("baseline")["metrics"]["front_end"]["reused"].count(),
                     hash_file(outcome.binary("pgo"))};
  };
  const Strings cached{"--front-end-cache", "lâst night"};
  EXPECT_EQ(night(cached).first, 0);
  write("lâte one/value.h", "#define VALUE 4\n");
  const auto [reused, program] = night(cached);
  EXPECT_EQ(reused, 1);
  EXPECT_THAT(glob_files(path("work"), "**/*.bc"), IsEmpty());
  EXPECT_EQ(run().with_status("ran"), "");
  EXPECT_THAT(night({}), testing::Pair(0, program));
}

TEST_F(SharingTest, ACacheOnAnotherDiskServesTwoRunsAtOnce) {
  two_builds();
  const std::string cache(trim(shell("mktemp -d -p /dev/shm")));
  const auto line = [&](const char* work) {
    return shell_join({driver_program(), "run", "recipe.json", "--work-dir", work, "--front-end-cache", cache});
  };
  shell(fmt::format("{} & other=$!; {}; wait $other", line("work"), line("work-2")));
  remove_tree(path("work"));
  const Outcome outcome = run({"--front-end-cache", cache});
  remove_tree(cache);
  EXPECT_EQ(outcome.stage("first")["metrics"]["front_end"]["reused"].count(), 2);
  EXPECT_THAT(shell("work-2/stages/second/build/app"), testing::StartsWith("1 2 3"));
  EXPECT_TRUE(stops(run({"--front-end-cache", "main.cpp"}), 2, "invalid-usage", "--front-end-cache"));
}

TEST_F(SharingTest, EveryChangeThatReachesTheFrontEndIsNoticed) {
  two_builds();
  EXPECT_EQ(second_build(), "1 2 3, 2 shared");
  // From here on only the second stage runs, so all that it finds is of the old state.
  const auto alone = [&] {
    write(
        "recipe.json",
        R"({"version": 1, "project": {"targets": ["app"]}, "stages": {"second": {"kind": "build"}, "later": {"kind": "build"}}})");
    return second_build();
  };
  write("lâte one/value.h", "#define VALUE 4\n");
  EXPECT_EQ(alone(), "4 2 3, 1 shared");
  edit("CMakeLists.txt", "GENERATED 2", "GENERATED 5");
  EXPECT_EQ(alone(), "4 5 3, 1 shared");
  edit("CMakeLists.txt", "DEFINED=3", "DEFINED=6");
  EXPECT_EQ(alone(), "4 5 6, 0 shared");
  edit("CMakeLists.txt", "\"lâte one\" other", "other \"lâte one\"");
  EXPECT_EQ(alone(), "8 5 6, 0 shared");
  write("early/value.h", "#define VALUE 7\n");
  EXPECT_EQ(alone(), "7 5 6, 1 shared");
  EXPECT_EQ(alone(), "7 5 6, 2 shared");
  copy_toolchain();
  replace_tool("clang++", "exec $real \"$@\"");
  EXPECT_EQ(alone(), "7 5 6, 0 shared");
}

TEST_F(SharingTest, TextThatNamesTheBuildDirectoryIsNotShared) {
  add_to_project("target_compile_definitions(app PRIVATE HOME=\"${CMAKE_BINARY_DIR}\")");
  append_file(path("main.cpp"), "const char* home = HOME;\n");
  two_builds();
  EXPECT_EQ(second_build(), "1 2 3, 1 shared");
  EXPECT_THAT(read_file(path("work/stages/second/build/app")),
              AllOf(HasSubstr("stages/second/build"), Not(HasSubstr("stages/first/build"))));
}

TEST_F(SharingTest, DepfilesAndWarningsStayRight) {
  append_file(path("sum.cpp"), "int unused() { int never; return 0; }\n");
  append_file(
      path("main.cpp"),
      "__attribute__((warning(\"from the back end\"))) int feared();\nint (*fear)() = [] { return feared(); };\n");
  append_file(path("sum.cpp"), "int feared() { return 0; }\n");
  two_builds("", R"("flags": ["-Wall"])");
  ASSERT_TRUE(passes(run()));
  const std::string log = read_file(path("work/stages/second/logs/build.log"));
  EXPECT_THAT(log, AllOf(HasSubstr("sum.cpp:5:20: warning: unused variable 'never'"),
                         testing::ContainsRegex("main.cpp:11:[0-9]+: warning: call to .* from the back end")));
  EXPECT_THAT(shell("ninja -C work/stages/second/build -t deps"),
              AllOf(HasSubstr("second/build/generated.h"), Not(HasSubstr("first/build"))));
  write("lâte one/value.h", "#define VALUE 9\n");
  EXPECT_THAT(shell(run().binary("second").string()), testing::StartsWith("9 "));
  append_file(path("sum.cpp"), "mistake\n");
  EXPECT_TRUE(stops(run(), 1, "build-failed", "sum.cpp:7:1: error: unknown type name 'mistake'"));
}

TEST_F(SharingTest, WhatIsNotSafeCompilesDirectlyAndSaysWhy) {
  write("date.c", "const char* date = __DATE__;\n");
  write("macro.c", "#ifdef __LLVM_INSTR_PROFILE_GENERATE\nint instrumented;\n#endif\n");
  write("fast.c", "float half(float x) { return x / 2; }\n");
  write("plain.s", ".section .note.GNU-stack,\"\",@progbits\n");
  add_to_project(R"(enable_language(ASM)
target_sources(app PRIVATE date.c macro.c fast.c plain.s)
set_source_files_properties(fast.c PROPERTIES COMPILE_OPTIONS "-ffast-math;-mfma"))");
  two_builds();
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_THAT(
      outcome.stage("second")["metrics"]["front_end"]["direct"].keys(),
      testing::UnorderedElementsAre("__DATE__ or __TIME__", "profile macros", "fast math with fused instructions"));
  EXPECT_THAT(outcome.err, HasSubstr("front end shared for 2 of 5 files"));
}

TEST_F(SharingTest, ChainsWithAUsersLauncherKeepsToItsLimitAndSurvivesDamage) {
  write_script("spy", fmt::format("echo \"$@\" >> '{}'\nexec \"$@\"", path("spied").string()));
  two_builds("", fmt::format(R"("launcher": "{}")", path("spy").string()));
  write("spied", "");
  edit("recipe.json", R"("version": 1,)", R"("version": 1, "writable": ["spied"],)");
  EXPECT_EQ(second_build(), "1 2 3, 2 shared");
  EXPECT_THAT(read_file(path("spied")), AllOf(HasSubstr("-emit-llvm "), HasSubstr("-o CMakeFiles/app.dir/main.cpp.o")));
  for (const auto& file : glob_files(path("work/shared/front-end"), "*.bc")) fs::resize_file(file, 100);
  EXPECT_EQ(second_build(), "1 2 3, 0 shared");
  EXPECT_EQ(second_build(), "1 2 3, 2 shared");
  two_builds("", R"("share_gib": 0.000001)");
  EXPECT_EQ(second_build(), "1 2 3, 0 shared");
  EXPECT_THAT(glob_files(path("work"), "**/*.bc"), IsEmpty());
}

}  // namespace
}  // namespace pgo
