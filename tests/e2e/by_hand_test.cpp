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

// A Makefile whose program prints TAG, built and installed with no profile.
class SmallMake : public DriverTest {
 protected:
  void write_project(const std::string& makefile) const {
    shell("rm *.c *.h CMakeLists.txt");
    write("main.c", "#include \"tag.h\"\nint puts(const char*);\nint main(void) { return puts(TAG) < 0; }\n");
    write("Makefile", "CFLAGS = -O2\n" + makefile);
    write("recipe.json", R"({"version": 1, "toolchain": "gcc", "project": {"targets": ["app"]},
        "stages": {"build": {"kind": "build"}, "install": {"kind": "install", "of": "build"}}})");
  }

  std::string tag() const {
    const Outcome outcome = run();
    return outcome.status == 0 ? execute({outcome.binary("install")}).out : outcome.err;
  }
};

TEST_F(SmallMake, AnEditInsideAPrecompiledHeaderIsSeen) {
  write_project("app: main.o\n\t$(CC) $^ -o $@\nmain.o: tag.h.gch\ntag.h.gch:\n\t$(CC) $(CFLAGS) tag.h\n");
  write("tag.h", "#include \"inner.h\"\n");
  write("inner.h", "#define TAG \"one\"\n");
  ASSERT_EQ(tag(), "one\n");
  edit("inner.h", "one", "two");
  EXPECT_EQ(tag(), "two\n");
}

TEST_F(SmallMake, ASearchPathThatItExportsIsSeen) {
  write_project("export CPATH = one\napp: main.o\n\t$(CC) $^ -o $@\n");
  for (const std::string name : {"one", "two"}) write(name + "/tag.h", fmt::format("#define TAG \"{}\"\n", name));
  ASSERT_EQ(tag(), "one\n");
  edit("Makefile", "= one", "= two");
  EXPECT_EQ(tag(), "two\n");
}

TEST_F(SmallMake, OneCommandMayCompileAndAssemble) {
  write_project("app:\n\t$(CC) -O2 --include extra.h -c main.c word.s\n\t$(CC) main.o word.o -o $@\n");
  write("extra.h", "extern const char word[];\n");
  write("tag.h", "#define TAG word\n");
  write("word.s", ".data\n.globl word\nword: .asciz \"one\"\n.section .note.GNU-stack\n");
  EXPECT_EQ(tag(), "one\n");
}

TEST_F(SmallMake, WhatItInstallsNamesTheRealCompilerAndTheRealPrefix) {
  write_project(
      "PREFIX = /usr/local\napp: main.o\n\t$(CC) $^ -o $@\ninstall:\n\tmkdir -p $(PREFIX)/bin $(PREFIX)/lib-1\n"
      "\tcp app build.sh $(PREFIX)/bin\n\tcp tag.h $(PREFIX)/lib-1\n\tln -s $(PREFIX)/lib-1 $(PREFIX)/newest\n");
  write("tag.h", "#define TAG \"one\"\n");
  write_script("build.sh", "CC=/usr/bin/gcc");
  edit("recipe.json", R"("of": "build")", R"("of": "build", "prefix": "out")");
  ASSERT_EQ(tag(), "one\n");
  EXPECT_EQ(read_file(path("out/bin/build.sh")), read_file(path("build.sh")));
  EXPECT_EQ(fs::read_symlink(path("out/newest")), "lib-1");
}

TEST_F(SmallMake, AbsoluteLinksAndItsOwnRunPathsSurviveTheInstall) {
  write_project(R"(PREFIX = /usr/local
app: main.o libword.so
	$(CC) main.o -L. -lword -Wl,-rpath,$(PREFIX)/plug-ins -o $@
libword.so: word.c
	$(CC) -O2 -shared -fPIC -Wl,-soname,libword.so.1 $< -o $@
install:
	install -D app $(DESTDIR)$(PREFIX)/bin/app
	install -D libword.so $(DESTDIR)$(PREFIX)/lib/libword.so.1.0
	ln -sf $(PREFIX)/lib/libword.so.1.0 $(DESTDIR)$(PREFIX)/lib/libword.so.1
	ln -sf $(DESTDIR)$(PREFIX)/bin/app $(DESTDIR)$(PREFIX)/bin/alias
)");
  write("tag.h", "extern const char word[];\n#define TAG word\n");
  write("word.c", "const char word[] = \"one\";\n");
  ASSERT_EQ(tag(), "one\n");
  EXPECT_EQ(shell("work/install/bin/alias"), "one\n");
  EXPECT_THAT(shell("readelf -d work/install/bin/app"), HasSubstr("/work/install/plug-ins"));
}

TEST_F(SmallMake, AFileThatConfiguringRemovesStaysAway) {
  write_project("app: main.o\n\t$(CC) $^ -o $@\nCFLAGS += -Inew\n");
  write("tag.h", "#define TAG \"old\"\n");
  write("new/tag.h", "#define TAG \"one\"\n");
  edit("recipe.json", R"("targets")",
       R"("system": "script", "commands": {"configure": "rm tag.h", "build": "make"}, "targets")");
  ASSERT_EQ(tag(), "one\n");
  edit("new/tag.h", "one", "two");
  EXPECT_EQ(tag(), "two\n");
}

TEST_F(SmallMake, AGeneratorsInputThatWasEditedAfterTheUsersBuildCounts) {
  write_project("app: main.o\n\t$(CC) $^ -o $@\nmain.o: tag.h\ntag.h: tag.y\n\tcp $< $@\n");
  write("tag.y", "#define TAG \"one\"\n");
  shell("cp tag.y tag.h && touch -d '-2 days' *.* Makefile && touch -d '-1 day' tag.h && make");
  edit("tag.y", "one", "two");
  EXPECT_EQ(tag(), "two\n");
}

TEST_F(SmallMake, ATemplateThatTheUserCopiedAndEditedKeepsItsEdits) {
  write_project("app: main.o\n\t$(CC) $^ -o $@\nmain.o: tag.h\ntag.h: tag.def.h\n\tcp $< $@\n");
  write("tag.def.h", "#define TAG \"usual\"\n");
  shell("printf 'tag.h\\n*.o\\napp\\n' > .gitignore && git init -q && git add . && make");
  EXPECT_EQ(tag(), "usual\n");
  edit("tag.h", "usual", "mine");
  EXPECT_EQ(tag(), "mine\n");
}

TEST_F(SmallMake, AnEditedTemplateIsUsedAlsoIfTheBuildFailsWithoutIt) {
  write_project("app: main.o\n\t$(CC) $^ -o $@\nmain.o: tag.h\ntag.h: tag.def.h\n\tcp $< $@\n");
  write("tag.def.h", "#error fill this in\n");
  write("tag.h", "#define TAG \"mine\"\n");
  shell("touch -d '-1 day' tag.def.h && make");
  EXPECT_EQ(tag(), "mine\n");
}

TEST_F(SmallMake, ACopyOfAnotherTemplateIsMadeAgain) {
  write_project("MODE = fast\napp: main.o\n\t$(CC) $^ -o $@\nmain.o: tag.h\ntag.h: $(MODE).h\n\tcp $< $@\n");
  write("fast.h", "#define TAG \"fast\"\n");
  write("debug.h", "#define TAG \"debug\"\n");
  shell("touch -d '-1 day' *.h && make MODE=debug");
  EXPECT_EQ(tag(), "fast\n");
}

TEST_F(SmallMake, TheUsersNextBuildDoesNotReplaceWhatTheStageMade) {
  write_project(
      "PREFIX = /usr/local\nall: app where\napp: main.o\n\t$(CC) $^ -o $@\nwhere: Makefile\n\techo $(PREFIX) > $@\n"
      "install:\n\tinstall -D -t $(DESTDIR)$(PREFIX)/bin app where\n");
  write("tag.h", "#define TAG \"one\"\n");
  write(".gitignore", "where\napp\n*.o\nwork\n");
  for (const char* command : {"git init -q && git add . && make", "rm where app && make"}) {
    shell(command);
    ASSERT_EQ(tag(), "one\n");
    EXPECT_THAT(read_file(path("work/install/bin/where")), HasSubstr("work/install")) << command;
  }
}

TEST_F(SmallMake, APartThatTheUserHasBuiltInPlaceWithCmakeIsCopied) {
  write_project("app: main.o\n\tcd part && cmake . && $(MAKE)\n\t$(CC) $^ part/libpart.a -o $@\n");
  write("tag.h", "extern const char word[];\n#define TAG word\n");
  write("part/CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)\nproject(part C)\nadd_library(part word.c)\nset(CMAKE_C_FLAGS -O2)\n");
  write("part/word.c", "const char word[] = \"one\";\n");
  shell("make");
  EXPECT_EQ(tag(), "one\n");
}

TEST_F(SmallMake, ALibraryThatCameLongAfterTheUsersBuildIsAnInput) {
  write_project("app: main.o\n\t$(CC) $^ libword.a -o $@\n");
  write("tag.h", "extern const char word[];\n#define TAG word\n");
  shell(
      "echo 'const char word[] = \"one\";' | cc -xc -c - -o word.o && ar rc libword.a word.o && touch -d '-1 day' "
      "word.o");
  EXPECT_EQ(tag(), "one\n");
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
