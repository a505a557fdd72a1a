// A committed export, used by plain builds.
#include "driver/formats/profile_summary.hpp"
#include "tests/support/any_build.hpp"

namespace pgo {
namespace {

class Export : public DriverTest {
 protected:
  void export_run() const {
    const Outcome exported = driver({"export", "recipe.json", "--work-dir", "work", "-o", "pgo"});
    ASSERT_EQ(exported.status, 0) << exported.err;
  }

  // In a copy of the checkout. Returns what CMake and the build said.
  std::string build_plainly(const std::string& options = "-G Ninja -DCMAKE_BUILD_TYPE=Release") const {
    return shell(
        fmt::format("rm -rf 'é moved' && mkdir 'é moved' && cp -r *.* pgo 'é moved' && cd 'é moved' && "
                    "CC=clang CXX=clang++ cmake -B out {} && cmake --build out 2>&1",
                    options));
  }

  std::string code_of(const fs::path& binary, const char* section = ".text") const {
    return shell(fmt::format("llvm-objcopy -O binary -j {} '{}' code && test -s code && sha256sum < code", section,
                             binary.string()));
  }

  // Both compilers put what the profile calls hot into a section of its own.
  bool is_hot(const std::string& objects, const std::string& function) const {
    return contains(shell(fmt::format("llvm-objdump -t {} | grep -w {} || true", objects, function)), ".text.hot");
  }

  static constexpr const char* plain_app = "é moved/out/app";
};

class ExportOnEachLlvm : public Export, public testing::WithParamInterface<int> {
 protected:
  ExportOnEachLlvm() { llvm_ = GetParam(); }
};
RUN_ON_EACH_LLVM(ExportOnEachLlvm);

TEST_P(ExportOnEachLlvm, AMovedCheckoutGetsTheSameCodeWithoutTheDriver) {
  fs::copy(fs::path(SOURCE_ROOT) / "tests/projects/dispatch", path(),
           fs::copy_options::overwrite_existing | fs::copy_options::recursive);
  add_to_project("include(pgo/pgo.cmake OPTIONAL)");
  lean_recipe("pgo");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  const std::string code = code_of(outcome.binary("pgo"));
  export_run();
  // The driver's own builds take no notice of it.
  const Outcome again = run({"--redo", "instrumented"});
  ASSERT_TRUE(passes(again));
  EXPECT_EQ(code_of(again.binary("pgo")), code);
  remove_tree(path("work"));
  EXPECT_EQ(shell("grep -rlF \"$PWD\" pgo || true"), "");

  EXPECT_THAT(build_plainly(), HasSubstr("PGO: building with the profile\n"));
  EXPECT_EQ(code_of(plain_app), code);
  // The promoted call compares its target with Square's function.
  EXPECT_THAT(shell("llvm-objdump -d --disassemble-symbols=main 'é moved/out/app'"), HasSubstr("6Square"));
  const std::string bytes = read_file(path(plain_app));
  build_plainly("-G 'Unix Makefiles' -DCMAKE_BUILD_TYPE=Release");
  EXPECT_TRUE(read_file(path(plain_app)) == bytes);
}

TEST_F(Export, BuildsPlainlyWhereItCannotApply) {
  add_to_project("include(pgo/pgo.cmake OPTIONAL)");
  lean_recipe("pgo");
  ASSERT_TRUE(passes(run()));
  export_run();
  const auto is_plain = [](const std::string& reason) {
    return AllOf(testing::ContainsRegex("PGO: building without the profile: [^\n]*" + reason),
                 Not(HasSubstr("CMake Warning")));
  };
  EXPECT_THAT(build_plainly("-DCMAKE_BUILD_TYPE=Release -DCMAKE_C_COMPILER=gcc"), is_plain("this is gcc"));
  EXPECT_THAT(build_plainly("-DCMAKE_BUILD_TYPE=Debug"), is_plain("Debug"));
  write("pgo/data/clang-22/counters.proftext", ":ir\nmain\nno number\n");
  EXPECT_THAT(build_plainly(), is_plain("cannot be read"));
}

TEST_F(Export, CarriesLeversExclusionsAndBolt) {
  add_to_project("install(TARGETS app)");
  lean_recipe("tuned", R"({"project": {"exclude": {"lto": ["server.c"]}}, "stages": {"tune": {
      "allow": ["allocator", "no-pie"], "levers": ["jemalloc", "no-pie", "bolt"]}}})");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  export_run();
  EXPECT_THAT(build_plainly("-G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_PROJECT_INCLUDE=\"$PWD/pgo/pgo.cmake\""),
              HasSubstr("with the profile and BOLT"));
  EXPECT_TRUE(is_bolted(path(plain_app)));
  // The allocator comes later on the link line, so the same code is in another order.
  const auto code_size = [&](const fs::path& app) {
    return shell(fmt::format("size -A '{}' | grep bolt.org.text", app.string()));
  };
  EXPECT_EQ(code_size(plain_app), code_size(outcome.binary("tune")));
  EXPECT_THAT(shell(fmt::format("readelf -hsW '{}'", plain_app)), AllOf(HasSubstr("EXEC"), HasSubstr("mallctl")));
  EXPECT_EQ(shell("cmake --install 'é moved/out' --prefix prefix > /dev/null && prefix/bin/app work 9"),
            shell(outcome.binary("pgo").string() + " work 9"));
}

TEST_F(Export, RequireTurnsAFallbackIntoAnError) {
  add_to_project("include(pgo/pgo.cmake OPTIONAL)");
  lean_recipe("pgo");
  ASSERT_TRUE(passes(run()));
  export_run();
  const Outcome refused = execute(
      {"cmake", "-B", "out", "-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_C_COMPILER=gcc", "-DPGO_EXPORT_REQUIRE=ON"});
  EXPECT_NE(refused.status, 0);
  EXPECT_THAT(refused.err, HasSubstr("the profile is required"));
}

TEST_F(Export, ReachesStaticFunctionsThroughALinkCcacheAndAUnityBuild) {
  add_to_project("include(pgo/pgo.cmake OPTIONAL)");
  lean_recipe("pgo", R"({"stages": {"pgo": {"lto": "off"}}})");
  edit("work.c", "static", "__attribute__((noinline)) static");
  ASSERT_TRUE(passes(run()));
  export_run();
  shell(
      "ln -s . link && export CCACHE_DIR=$PWD/cache CCACHE_BASEDIR=$PWD CC=clang && cmake -S link -B link/out -G Ninja "
      "-DCMAKE_BUILD_TYPE=Release -DCMAKE_UNITY_BUILD=ON -DCMAKE_C_COMPILER_LAUNCHER=ccache && ninja -C link/out");
  EXPECT_TRUE(is_hot("$(find out -name work.c.o)", "mix"));
}

TEST_F(Export, ReachesStaticFunctionsOfAFileOutsideTheCheckout) {
  edit("work.c", "static", "__attribute__((noinline)) static");
  const TemporaryDirectory elsewhere;
  shell(fmt::format("mv work.c '{0}' && cp sample.h '{0}'", elsewhere.path().string()));
  edit("CMakeLists.txt", "work.c", (elsewhere.path() / "work.c").string());
  add_to_project("include(pgo/pgo.cmake OPTIONAL)");
  lean_recipe("pgo", R"({"stages": {"pgo": {"lto": "off"}}})");
  ASSERT_TRUE(passes(run()));
  export_run();
  build_plainly();
  EXPECT_TRUE(is_hot("\"$(find 'é moved' -name work.c.o)\"", "mix"));
}

TEST_F(Export, OnlyOptimizedConfigurationsGetIt) {
  add_to_project("include(pgo/pgo.cmake OPTIONAL)");
  lean_recipe("pgo");
  ASSERT_TRUE(passes(run()));
  export_run();
  EXPECT_THAT(build_plainly("-G 'Ninja Multi-Config' -DCMAKE_BUILD_TYPE=Release"),
              HasSubstr("in Release and RelWithDebInfo"));
  shell("cmake --build 'é moved/out' --config Release");
  EXPECT_TRUE(is_hot("'é moved'/out/CMakeFiles/app.dir/Release/work.c.o", "counted"));
  EXPECT_FALSE(is_hot("'é moved'/out/CMakeFiles/app.dir/Debug/work.c.o", "counted"));
}

TEST_F(Export, HoldsAProfileForEachCompilerAndGccsFollowsAnEdit) {
  add_to_project("include(pgo/pgo.cmake OPTIONAL)");
  for (const char* toolchain : {"19", "gcc"}) {
    toolchain_ = toolchain;
    lean_recipe("pgo");
    ASSERT_TRUE(passes(run()));
    export_run();
  }
  edit("work.c", "#include \"sample.h\"",
       "#include <stdlib.h>\n#include \"sample.h\"\nint added(int n) { return n + 1; }");
  for (const auto& [compiler, remark] : {std::pair{"gcc", "\n"}, {"clang-19", "\n"}, {"clang-22", " of clang-19"}}) {
    EXPECT_THAT(build_plainly(fmt::format("-DCMAKE_BUILD_TYPE=Release -DCMAKE_C_COMPILER=/usr/bin/{}", compiler)),
                HasSubstr(fmt::format("with the profile{}", remark)));
    EXPECT_TRUE(is_hot("'é moved'/out/CMakeFiles/app.dir/work.c.o", "counted")) << compiler;
  }
}

TEST_F(Export, ARefreshChangesItOnlyIfTheCountsHaveShifted) {
  const auto export_after = [&](const std::string& work) {
    lean_recipe("pgo-bolt", R"({"workloads": {"train": {"shell": ")" + work + R"(", "run": null}}})");
    EXPECT_EQ(run().status, 0);
    export_run();
    return shell("cat pgo/export.json");
  };
  const std::string first = export_after("$PGO_BINARY work 50000");
  EXPECT_EQ(export_after("$PGO_BINARY work 50100"), first);
  EXPECT_NE(export_after("$PGO_BINARY work 50000; $PGO_BINARY _exit 9"), first);
}

TEST_F(Export, BoltFollowsAFunctionThatHasChanged) {
  add_to_project("include(pgo/pgo.cmake OPTIONAL)");
  lean_recipe("pgo-bolt");
  ASSERT_EQ(run().status, 0);
  export_run();
  shell("sed -i 's/counted/renamed/g' *.c *.h");
  build_plainly();
  EXPECT_TRUE(is_bolted(path(plain_app)));
  const std::string symbols = shell("llvm-objdump -t 'é moved/out/app' | grep -w renamed");
  EXPECT_THAT(symbols, AllOf(HasSubstr(" .text\t"), Not(HasSubstr(".bolt.org"))));
}

TEST_F(Export, BoltKeepsThePrefixesThatIbtNeeds) {
  add_to_project("include(pgo/pgo.cmake OPTIONAL)");
  add_to_project("set(CMAKE_C_FLAGS -fcf-protection)");
  edit("work.c", "unsigned work(",
       "__attribute__((noinline)) void tail(void (__attribute__((nocf_check)) *next)(void)) { next(); }\n"
       "__attribute__((nocf_check)) void rest(void) {}\nunsigned work(");
  edit("work.c", "sum = mixer(counted(sum + i));", "{ tail(rest); sum = mixer(counted(sum + i)); }");
  lean_recipe("bolt");
  ASSERT_EQ(run().status, 0);
  export_run();
  build_plainly();
  EXPECT_THAT(shell("objdump -d --disassemble=tail 'é moved/out/app'"), HasSubstr("notrack "));
  EXPECT_THAT(shell("objdump -t 'é moved/out/app' | grep -w tail"), HasSubstr(" .text\t"));
}

// tests/stored holds what release 0.1 wrote for the sample.
TEST_F(Export, OfVersion1BuildsIsCheckedAndIsRefreshed) {
  toolchain_ = "19";
  add_to_project("include(pgo/pgo.cmake OPTIONAL)");
  shell(fmt::format("tar xzf '{}/tests/stored/export-1.tar.gz'", SOURCE_ROOT));
  EXPECT_THAT(build_plainly(), HasSubstr("with the profile"));
  lean_recipe("pgo");
  EXPECT_EQ(
      driver({"export", "recipe.json", "-o", "pgo", "--check", "--json"}).stage("pgo")["metrics"].number_at("stale"),
      0);
  ASSERT_TRUE(passes(run()));
  export_run();
  EXPECT_THAT(list_directory(path("pgo/data")), ElementsAre(path("pgo/data/clang-19")));
  EXPECT_THAT(read_file(path("pgo/README.md")), HasSubstr("--verify"));
}

class ExportWithOwnFlags : public Export, public testing::WithParamInterface<std::string> {};
INSTANTIATE_TEST_SUITE_P(Flags, ExportWithOwnFlags,
                         testing::Values("-Wall", "-ffile-prefix-map=${CMAKE_SOURCE_DIR}=."));

TEST_P(ExportWithOwnFlags, WithGccAMovedCheckoutKeepsTheTargetOfAnIndirectCall) {
  write("CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)\nproject(app C)\ninclude(pgo/pgo.cmake OPTIONAL)\nadd_executable(app "
        "app.c table.c)\n");
  add_to_project(fmt::format("target_compile_options(app PRIVATE {})", GetParam()));
  write("table.c", "static int step(int x) { return x * 3 + 1; }\nint (*volatile entry)(int) = step;\n");
  write("app.c",
        "extern int (*volatile entry)(int);\n"
        "int main(void) { unsigned s = 0; for (int i = 0; i < 90000; ++i) s += entry(i); return s == 1; }\n");
  lean_recipe("pgo", R"({"toolchain": "gcc"})");
  toolchain_ = "gcc";
  ASSERT_TRUE(passes(run()));
  export_run();
  shell(
      "mkdir 'é moved' && cp -r *.* pgo 'é moved' && cd 'é moved' && CC=gcc cmake -B out -G Ninja "
      "-DCMAKE_BUILD_TYPE=Release && ninja -C out");
  EXPECT_THAT(shell("llvm-objdump -d --disassemble-symbols=main 'é moved/out/app'"), HasSubstr("<step"));
}

TEST_F(Export, GccTakesAProfileThatLacksTheCountersOfNewCopies) {
  add_to_project("include(pgo/pgo.cmake OPTIONAL)");
  edit("work.c", "  return sum;", R"(#ifdef COPIES
    static char text[99];
    __builtin_memmove(text, text + 1, sum % 50);
    __builtin_memmove(text + 2, text, times % 50);
    sum += text[0];
#endif
    return sum;)");
  toolchain_ = "gcc";
  lean_recipe("pgo", R"({"stages": {"pgo": {"flags": ["-DCOPIES"]}}})");
  ASSERT_TRUE(passes(run()));
  export_run();
  build_plainly(
      "-DCMAKE_BUILD_TYPE=Release -DCMAKE_C_COMPILER=/usr/bin/gcc -DCMAKE_C_FLAGS=-DCOPIES -DPGO_EXPORT_REQUIRE=ON");
  EXPECT_TRUE(is_hot("'é moved'/out/CMakeFiles/app.dir/work.c.o", "counted"));
}

TEST_F(Export, VerifyBuildsWithTheShellsPreprocessorFlagsAndTheProjectsCompilerCache) {
  add_to_project("set_property(TARGET app PROPERTY C_COMPILER_LAUNCHER ccache)");
  const TemporaryDirectory cache;
  append_file(path("work.c"), "#ifndef FROM_THE_SHELL\n#error\n#endif\n");
  recipe("pgo", R"({"project": {"own_flags": {"CPPFLAGS": "-DFROM_THE_SHELL"}}})");
  ASSERT_EQ(run({}, {{"CCACHE_DIR", cache.path() / "first"}}).status, 0);
  const Outcome outcome =
      driver({"export", "recipe.json", "--work-dir", "work", "--stage", "pgo", "-o", "pgo", "--verify"},
             {{"CCACHE_DIR", cache.path()}});
  EXPECT_THAT(outcome.out + outcome.err, HasSubstr("A clean copy of the source builds with the export"));
  EXPECT_THAT(glob_files(cache.path(), "?/**/stats"), Not(IsEmpty()));
}

TEST_F(Export, NamesTheThresholdsThatTheRunWasCompiledWith) {
  lean_recipe("pgo");
  ASSERT_TRUE(passes(run()));
  export_run();
  const std::string settings = read_file(path("pgo/data/clang-22/settings.sh"));
  const uint64_t hot =
      parse_integer<uint64_t>(between(settings, "-plugin-opt=-profile-summary-hot-count=", "'")).value_or(0);
  const std::string summary =
      shell("llvm-profdata show --detailed-summary " +
            glob_files(path("work/stages/train"), "*.profdata").at(0).string() + " | grep ' 99% '");
  EXPECT_EQ(hot, rounded_count(parse_integer<uint64_t>(between(summary, ">= ", " ")).value_or(1)));
}

class ExportOfAnyBuild : public AnyBuild, public testing::WithParamInterface<std::tuple<std::string, std::string>> {};
INSTANTIATE_TEST_SUITE_P(All, ExportOfAnyBuild,
                         testing::Combine(testing::ValuesIn(all_build_systems()), testing::Values("clang", "gcc")),
                         [](const auto& each) { return std::get<0>(each.param) + "_" + std::get<1>(each.param); });

TEST_P(ExportOfAnyBuild, IsVerified) {
  write_project(std::get<0>(GetParam()), std::get<1>(GetParam()));
  edit("recipe.json", "\"benchmark\": null", R"("benchmark": {"rounds": 2})");
  edit("recipe.json", "\"baseline\": null", R"("baseline": {"as_is": true}, "install": null)");
  write("project/.gitignore", "*.gcda\ndata/\n!share/data/\n*.tsv\n");
  git("init -q");
  ASSERT_EQ(run().status, 0);
  const Outcome outcome = driver({"export", "--work-dir", "work", "-o", "project/pgo", "--verify", "--json"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(outcome.json["verification"]["export"].number_at("rounds"), 2);
  EXPECT_TRUE(outcome.json["verification"]["same_profile"].boolean());
}

class ExportForMake : public AnyBuild {
 protected:
  Outcome export_it() const {
    return driver({"export", "--work-dir", "work", "-o", "project/pgo", "--verify", "--json"});
  }
};

TEST_F(ExportForMake, KeepsAnExcludedFileOutOfLto) {
  write_project("make", "clang");
  edit("recipe.json", "\"targets\"", R"("exclude": {"lto": ["sub/work.c"]}, "targets")");
  ASSERT_TRUE(passes(run()));
  ASSERT_EQ(export_it().status, 0);
  EXPECT_THAT(shell("cd project && sh pgo/with-profile --with clang make sdk=$PWD/../sdk 2>&1"),
              HasSubstr("compiled 2 of the files"));
  EXPECT_EQ(shell("cd project && grep -l llvm.lto main.o sub/work.o"), "main.o\n");
}

TEST_F(ExportForMake, VerifyFailsIfGitWouldLeaveItOut) {
  write_project("make", "gcc");
  write("project/.gitignore", "pgo/\n");
  git("init -q");
  ASSERT_TRUE(passes(run()));
  EXPECT_TRUE(stops(export_it(), 1, "build-failed", "what git would commit"));
}

TEST_F(ExportForMake, VerifyNamesTheFunctionsWhoseCountsVary) {
  write_project("make", "clang");
  append_file(
      path("project/main.c"),
      "#include <unistd.h>\nstatic volatile int sink;\n"
      "__attribute__((constructor)) static void by_chance(void) { for (int i = getpid(); i > 0; --i) ++sink; }\n");
  ASSERT_TRUE(passes(run()));
  EXPECT_THAT(export_it().json["verification"]["varying_functions"].texts(), ElementsAre("by_chance"));
}

TEST_F(Export, AStaticLibraryStaysLinkable) {
  write("CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)\nproject(sample C)\ninclude(pgo/pgo.cmake OPTIONAL)\n"
        "add_library(core STATIC work.c server.c)\nadd_executable(app app.c)\ntarget_link_libraries(app core)\n");
  lean_recipe("pgo");
  ASSERT_TRUE(passes(run()));
  export_run();
  EXPECT_THAT(build_plainly(), HasSubstr("with the profile"));
  EXPECT_EQ(shell("gcc app.c 'é moved/out/libcore.a' -o by-gcc && ./by-gcc work 9"), shell("'é moved/out/app' work 9"));
}

TEST_F(Export, CheckSaysHowStaleItIsAndForeignFilesStay) {
  lean_recipe("pgo");
  ASSERT_TRUE(passes(run()));
  write("docs/README.md", "mine");
  EXPECT_TRUE(stops(driver({"export", "--work-dir", "work", "-o", "docs", "--json"}), 2, "foreign-file", "README.md"));
  export_run();
  remove_tree(path("work"));
  const Strings check{"export", "recipe.json", "-o", "pgo", "--check", "--json"};
  const Outcome fresh = driver(check);
  ASSERT_TRUE(passes(fresh));
  EXPECT_EQ(fresh.stage("pgo")["metrics"].number_at("stale"), 0);
  shell("sed -i 's/counted/renamed/g' *.c *.h");
  EXPECT_TRUE(stops(driver(check), 4, "stale-profile", "counted"));
}

}  // namespace
}  // namespace pgo
