// Projects that build by hand, each in a way that the driver's flags or its copy of the source could break.
#include "tests/support/any_build.hpp"

namespace pgo {
namespace {

using ByHand = AnyBuild;

TEST_F(ByHand, AFortranFileIsLinkedIn) {
  write("twice.f90",
        "integer(c_int) function twice(x) bind(c)\n  use iso_c_binding\n  integer(c_int), value :: x\n"
        "  if (x < 0) print *, x\n  twice = 2 * x\nend\n");
  append_file(path("app.c"), "int twice(int);\nint four(void) { return twice(2); }\n");
  add_to_project("enable_language(Fortran)\ntarget_sources(app PRIVATE twice.f90)");
  lean_recipe("pgo");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_EQ(calls(outcome.profile("train")), 50000);
}

TEST_F(ByHand, AModuleUnitFitsItsOwnProfile) {
  write("steps.cppm",
        "export module steps;\nexport int spin(int n) { int s = 0; for (int i = 0; i < n; ++i) s += s % 3 ? i : 1; "
        "return s; }\n");
  write("main.cpp", "import steps;\nint main(int count, char**) { return spin(90000 * count) == 7; }\n");
  write("Makefile",
        "app: main.cpp steps.o\n\t$(CXX) -std=c++20 -O2 -fmodule-file=steps=steps.pcm $^ -o $@\n"
        "steps.o: steps.cppm\n\t$(CXX) -std=c++20 -O2 -fmodule-output=steps.pcm -c $< -o $@\n");
  lean_recipe("pgo", R"({"project": {"system": "make"}, "workloads": {"train": {"run": ["${binary}"]}}})");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_EQ(outcome.stage("pgo")["metrics"].number_at("stale"), 0);
}

TEST_F(ByHand, DeadCallersAreDroppedAndRegisteredSectionsKept) {
  append_file(path("app.c"), R"(
void not_in_this_configuration(void);
void dead(void) { not_in_this_configuration(); }
void (*volatile dead_too)(void) = dead;
__attribute__((section("registry"), used)) static int entry = 7;
extern int __start_registry[] __attribute__((weak));
__attribute__((constructor)) static void check(void) { if (!__start_registry || *__start_registry != 7) abort(); })");
  add_to_project(
      "target_compile_options(app PRIVATE -ffunction-sections -fdata-sections)\ntarget_link_options(app PRIVATE "
      "-Wl,--gc-sections)");
  lean_recipe("pgo");
  EXPECT_TRUE(passes(run()));
}

TEST_F(ByHand, ALaterChoiceOfLinkerGivesWay) {
  // As CMAKE_LINKER_TYPE does, which this CMake may not know.
  add_to_project(
      "set(CMAKE_C_LINK_EXECUTABLE \"${CMAKE_C_LINK_EXECUTABLE} -fuse-ld=bfd\")\nset(CMAKE_LINKER_TYPE BFD)");
  lean_recipe("pgo");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_THAT(read_file(outcome.binary("pgo")), HasSubstr("LLD"));
}

class ReadsAnObject : public AnyBuild, public testing::WithParamInterface<std::string> {};
INSTANTIATE_TEST_SUITE_P(BuildSystems, ReadsAnObject, testing::Values("cmake", "make"),
                         [](const auto& each) { return each.param; });

TEST_P(ReadsAnObject, AndFindsMachineCode) {
  write("order.c", "const short order[] = {0x524f, 0x4544, 0x5f52, 0x534d, 0x5f42};\n");
  write_script("probe", "grep -aq ORDER_MSB_ \"$1\" && echo '#define FOUND' > order.h");
  append_file(path("app.c"), "#include \"order.h\"\n");
  write("Makefile", "CFLAGS = -O2\napp: app.o work.o server.o\napp.o: order.h\norder.h: order.o\n\t./probe $<\n");
  add_to_project(
      "add_library(order OBJECT order.c)\ntarget_sources(app PRIVATE order.h)\ntarget_include_directories(app PRIVATE "
      "${CMAKE_BINARY_DIR})\n"
      "add_custom_command(OUTPUT order.h COMMAND ${CMAKE_SOURCE_DIR}/probe $<TARGET_OBJECTS:order> DEPENDS order "
      "$<TARGET_OBJECTS:order>)");
  lean_recipe("pgo", fmt::format(R"({{"project": {{"system": "{}"}}}})", GetParam()));
  EXPECT_TRUE(passes(run()));
}

TEST_F(ByHand, ACompilerThatAMakefileNamesByItsPathGetsTheFlags) {
  write_project("make", "clang");
  append_file(path("project/sub/Makefile"), "CC = /usr/bin/gcc -DKEPT\n");
  append_file(path("project/sub/work.c"), "#ifndef KEPT\n#error the flag was lost\n#endif\n");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_EQ(calls(outcome.profile("train"), "work.c;step"), 20000);
}

TEST_F(ByHand, OneThatItComputesFailsAGate) {
  write_project("make", "clang");
  append_file(path("project/sub/Makefile"), "CC = $(addprefix /usr/bin/,gcc)\n");
  EXPECT_TRUE(stops(run(), 4, "flags-not-applied", "sub/work.c"));
}

TEST_F(ByHand, AMakefileInASubdirectoryFindsTheRestOfItsProject) {
  write_project("make", "clang");
  write("common.mk", "override option = common\n");
  shell("mkdir project/empty && sed -i '1i -include ../common.mk' project/Makefile");
  append_file(path("project/generate.sh"), "test -d empty\n");
  ASSERT_TRUE(passes(run()));
  EXPECT_THAT(installed_output(), HasSubstr(" common "));
  edit("common.mk", "= common", "= edited");
  ASSERT_TRUE(passes(run()));
  EXPECT_THAT(installed_output(), HasSubstr(" edited "));
}

TEST_F(ByHand, TheUsersOwnGeneratedHeaderIsMadeAgain) {
  write_project("make", "clang");
  edit("project/Makefile", "made.h:", "made.h: generate.sh");
  shell("make -C project option=debug sdk=../sdk");
  ASSERT_TRUE(passes(run()));
  EXPECT_THAT(installed_output(), HasSubstr("option1"));
}

TEST_F(ByHand, ALinkInAResponseFileIsATarget) {
  write_project("make", "clang");
  edit("project/Makefile", "$(CC) $(LDFLAGS) -o $@ $^", "echo -o $@ $^ > link.rsp && $(CC) @link.rsp");
  EXPECT_TRUE(passes(run()));
}

TEST_F(ByHand, AnEditToAHeaderCompilesOnlyItsUsers) {
  write_project("make", "clang");
  ASSERT_TRUE(passes(run({"--until", "instrumented"})));
  const std::string query = "stat -c '%i %y' work/stages/instrumented/build/sub/work.o";
  const std::string before = shell(query);
  edit("project/second/tag.h", "header1", "header2");
  const Outcome outcome = run({"--until", "instrumented"});
  EXPECT_THAT(read_file(outcome.binary("instrumented")), HasSubstr("header2"));
  EXPECT_EQ(shell(query), before);
}

// Under LTO, with each compiler, and with CMake and with Make.
class WithLto : public DriverTest, public testing::WithParamInterface<std::tuple<const char*, const char*>> {
 protected:
  // The program prints what tag() returns.
  std::string tag(const std::string& cmake, const std::string& makefile, const Environment& env = {}) const {
    const auto [compiler, system] = GetParam();
    write("main.c", "int puts(const char*);\nchar* tag(void);\nint main(void) { return puts(tag()) < 0; }\n");
    write("CMakeLists.txt",
          "cmake_minimum_required(VERSION 3.21)\nproject(tag C)\nadd_executable(app main.c)\nadd_library(tag tag.c)\n"
          "target_link_libraries(app tag)\n" +
              cmake);
    write(
        "Makefile",
        "CFLAGS = -O2\napp: main.o libtag.a\n\t$(CC) $(LDFLAGS) $^ -o $@\nlibtag.a: tag.o\n\tar rc $@ $^\n" + makefile);
    write("recipe.json",
          fmt::format(R"({{"version": 1, "toolchain": "{}", "project": {{"system": "{}", "targets": ["app"]}},
        "stages": {{"build": {{"kind": "build", "lto": "thin"}}}}}})",
                      compiler, system));
    const Outcome outcome = driver({"run", "recipe.json", "--json"}, env);
    return outcome.status == 0 ? execute({outcome.binary("build")}).out : outcome.err;
  }
};
INSTANTIATE_TEST_SUITE_P(Each, WithLto,
                         testing::Combine(testing::Values("gcc", "22"), testing::Values("cmake", "make")),
                         [](const auto& each) {
                           return fmt::format("{}_{}", std::get<0>(each.param), std::get<1>(each.param));
                         });

TEST_P(WithLto, WhatObjcopyDoesToALibraryStays) {
  write("tag.c", "char* tag(void) { return \"usual\"; }\nchar* other(void) { return \"renamed\"; }\n");
  const std::string command = "objcopy --redefine-sym tag=old --redefine-sym other=tag libtag.a";
  EXPECT_EQ(tag("add_custom_command(TARGET tag POST_BUILD COMMAND " + command + ")", "\t" + command), "renamed\n");
}

TEST_P(WithLto, AWrappedFunctionIsWrapped) {
  write("tag.c", "char* tag(void) { return \"real\"; }\n");
  write("wrap.c", "char* __real_tag(void);\nchar* __wrap_tag(void) { return __real_tag() + 1; }\n");
  EXPECT_EQ(tag("target_sources(app PRIVATE wrap.c)\ntarget_link_options(app PRIVATE LINKER:--wrap,tag)",
                "LDFLAGS = -Wl,--wrap=tag wrap.o\napp: | wrap.o\n"),
            "eal\n");
}

TEST_P(WithLto, TheOptionsInTheShellsCcCount) {
  write("tag.c", "char* tag(void) { return LIMIT == 99 ? \"99\" : \"other\"; }\n");
  EXPECT_EQ(tag("", "", {{"CC", "gcc -DLIMIT=99"}}), "99\n");
}

TEST_F(ByHand, AFileThatGccKeptFromLtoMayLeaveTheBuild) {
  write("old.c", "int old(void) { return 1; }\n__asm__(\".symver old, old@V1\");\n");
  add_to_project("target_sources(app PRIVATE old.c)");
  write("recipe.json", R"({"version": 1, "toolchain": "gcc", "stages": {"build": {"kind": "build", "lto": "thin"}}})");
  ASSERT_THAT(run().stage("build")["metrics"]["without_lto"].keys(), testing::SizeIs(1));
  edit("CMakeLists.txt", "target_sources(app PRIVATE old.c)", "");
  EXPECT_TRUE(passes(run()));
}

TEST_F(ByHand, AScriptsTestsAreAWorkload) {
  write_project("script", "gcc");
  edit("recipe.json", R"("build": )",
       R"json("configure": "echo 30000 > amount", "test": "./app $(cat amount)", "build": )json");
  Json recipe = load_json(path("recipe.json"));
  recipe.member("workloads").set("train", json(R"({"tests": true})"));
  write("recipe.json", recipe.dump());
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_THAT(read_file(outcome.profile("train")), HasSubstr(" 30000"));
}

class OldProbe : public AnyBuild {
 protected:
  // What a script finds under clang, without -Werror and with it.
  std::string answers(const Environment& env = {}) const {
    write_project("script", "clang");
    write("project/conftest.c", "main() { char* text = 0L + strlen(\"\"); exit(!!text); }\n");
    write("project/probe.sh",
          "for flag in -O -Werror; do $CC $flag conftest.c -o conftest && echo yes || echo no; done > answers");
    edit("recipe.json", R"("build": )", R"("configure": "sh probe.sh", "build": )");
    const Outcome outcome = run({"--until", "instrumented"}, env);
    return outcome.status == 0 ? read_file(path("work/stages/instrumented/build/answers")) : outcome.err;
  }
};

TEST_F(OldProbe, FindsWithClangWhatItFindsWithYourGcc) { EXPECT_EQ(answers({{"CC", "gcc-12"}}), "yes\nno\n"); }

TEST_F(OldProbe, StillFailsIfYourOwnCompilerRefusesIt) { EXPECT_EQ(answers({{"CC", "clang-19"}}), "no\nno\n"); }

TEST_F(ByHand, GccLinksALibraryWithoutTheStandardOnes) {
  // As libtool links C++.
  write("Makefile",
        "CFLAGS = -O2 -fPIC\napp: app.o server.o libwork.so\nlibwork.so: work.o\n\t$(CC) -shared -nostdlib "
        "$$($(CC) -print-file-name=crtbeginS.o) $< -lc $$($(CC) -print-file-name=crtendS.o) -o $@\n");
  lean_recipe("pgo", R"({"toolchain": "gcc", "project": {"system": "make"}})");
  EXPECT_TRUE(passes(run({"--until", "train"})));
}

TEST_F(ByHand, EachHardLinkOfAProgramFindsTheInstalledLibrary) {
  write("Makefile",
        "CFLAGS = -O2 -fPIC\nTOP = $(DESTDIR)$(PREFIX)\napp: app.o server.o libwork.so\n"
        "\t$(CC) app.o server.o -L. -lwork -Wl,-rpath,$(PREFIX)/lib -o $@\n"
        "libwork.so: work.o\n\t$(CC) -shared $< -o $@\n"
        "install:\n\tinstall -D app $(TOP)/bin/app\n\tinstall -D libwork.so $(TOP)/lib/libwork.so\n"
        "\tmkdir -p $(TOP)/host/bin && ln $(TOP)/bin/app $(TOP)/host/bin/app\n");
  recipe("pgo", R"({"project": {"system": "make"}, "stages": {"benchmark": null}})");
  ASSERT_TRUE(passes(run()));
  for (const char* program : {"bin/app", "host/bin/app"})
    EXPECT_EQ(execute({path("work/install") / program, "work", "9"}).status, 0) << program;
  EXPECT_EQ(shell("patchelf --print-rpath work/install/bin/app"), "$ORIGIN/../lib\n");
}

TEST_F(ByHand, GccKeepsItsCountsAtQuickExit) {
  append_file(path("app.c"),
              "__attribute__((constructor)) static void leave(void) { quick_exit(work(50000) == 1); }\n");
  lean_recipe("pgo", R"({"toolchain": "gcc"})");
  const Outcome outcome = run({"--until", "train"});
  ASSERT_TRUE(passes(outcome));
  EXPECT_THAT(read_file(outcome.profile("train")), HasSubstr(" 50000"));
}

TEST_F(ByHand, GccReachesAnExternalProject) {
  shell("mkdir inner && mv *.c *.h CMakeLists.txt inner");
  write("CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)\nproject(outer NONE)\ninclude(ExternalProject)\n"
        "ExternalProject_Add(inner SOURCE_DIR ${CMAKE_SOURCE_DIR}/inner CMAKE_ARGS -DCMAKE_BUILD_TYPE=Release "
        "INSTALL_COMMAND true)\n");
  lean_recipe("pgo", R"({"toolchain": "gcc", "project": {"targets": null}})");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_EQ(outcome.stage("pgo")["metrics"].number_at("stale"), 0);
}

class StaticCallTargets : public DriverTest {
 protected:
  // The caller is in another file than its target, which is generated.
  void SetUp() override {
    DriverTest::SetUp();
    write("table.c.in",
          "static unsigned target(unsigned x) { return x * 3 + 1; }\nunsigned (*volatile entry)(unsigned) = target;\n");
    write("main.c",
          "extern unsigned (*volatile entry)(unsigned);\n"
          "int main(void) { unsigned s = 0; for (int i = 0; i < 90000; ++i) s = entry(s); return s == 1; }\n");
    write("CMakeLists.txt",
          "cmake_minimum_required(VERSION 3.21)\nproject(app C)\nconfigure_file(table.c.in table.c)\n"
          "add_executable(app main.c table.c)\n");
    lean_recipe("pgo", R"({"toolchain": "gcc", "workloads": {"train": {"run": ["${binary}"]}}})");
  }

  // A promoted call compares the pointer with its usual target.
  bool is_promoted(const Outcome& outcome) const {
    return contains(shell("llvm-objdump --disassemble-symbols=main " + outcome.binary("pgo").string()), "<target");
  }
};

TEST_F(StaticCallTargets, SurviveAnotherBuildDirectory) {
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_TRUE(is_promoted(outcome));
}

TEST_F(StaticCallTargets, SurviveAnEditThatMovesTheirLines) {
  ASSERT_TRUE(passes(run({"--reuse-profiles", "store"})));
  remove_tree(path("work"));
  edit("table.c.in", "static", "// One more line.\nstatic");
  const Outcome outcome = run({"--reuse-profiles", "store"});
  ASSERT_TRUE(passes(outcome));
  EXPECT_TRUE(outcome.stage("train")["metrics"]["reused"].boolean());
  EXPECT_TRUE(is_promoted(outcome));
}

}  // namespace
}  // namespace pgo
