// Makefiles as people write them, and the files of the user's own build that lie beside them.
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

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

  std::string tag(const Environment& env = {}) const {
    const Outcome outcome = run({}, env);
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

constexpr const char* plain_rule = "app: main.c\n\t$(CC) $(CFLAGS) main.c $(LIBS) -o $@\n";

TEST_F(SmallMake, PwdIsTheDirectoryInWhichItRuns) {
  write_project(R"(app: main.c made/tag.h
	$(CC) -O2 -I$(PWD)/made $< -o $@
made/tag.h:
	mkdir made && echo '#define TAG "made"' > $@
)");
  EXPECT_EQ(tag({{"PWD", path()}}), "made\n");
}

TEST_F(SmallMake, OneThatOnlyWorksWithOneJobIsBuiltSo) {
  write_project(std::string("all: tag.h app\ntag.h:\n\tsleep 1; echo '#define TAG \"late\"' > $@\n") + plain_rule);
  EXPECT_EQ(tag(), "late\n");
}

TEST_F(SmallMake, PrefixMayBeThatOfItsTools) {
  write_project(std::string("PREFIX ?=\nCC = $(PREFIX)gcc\n") + plain_rule);
  write("tag.h", "#define TAG \"native\"\n");
  EXPECT_EQ(tag(), "native\n");
}

TEST_F(SmallMake, ASourceMayHaveAnyEndingAfterX) {
  write_project("app: main.c\n\t$(CC) -O2 main.c -x c table.inc -o $@\n");
  write("tag.h", "extern char table[];\n#define TAG table\n");
  write("table.inc", "char table[] = \"table\";\n");
  EXPECT_EQ(tag(), "table\n");
}

TEST_F(SmallMake, AShippedFileStaysIfItsGeneratorIsMissing) {
  write_project("app: main.o\n\t$(CC) $^ -o $@\nmain.o: tag.h\ntag.h: tag.rl\n\tno-such-generator $< > $@\n");
  write("tag.rl", "");
  write("tag.h", "#define TAG \"shipped\"\n");
  shell("touch -d '-1 day' tag.rl && make");
  EXPECT_EQ(tag(), "shipped\n");
}

TEST_F(SmallMake, AShippedFileStaysIfItsMissingGeneratorNeverOpensIt) {
  write_project("app: main.o\n\t$(CC) $^ -o $@\nmain.o: tag.h\ntag.h: tag.rl\n\tno-such-generator -o $@ $<\n");
  write("tag.rl", "");
  write("tag.h", "#define TAG \"shipped\"\n");
  shell("touch -d '-1 day' tag.rl && make");
  EXPECT_EQ(tag(), "shipped\n");
}

TEST_F(SmallMake, ALinkThatComesToLeadElsewhereIsSeen) {
  write_project(plain_rule);
  shell(R"(echo '#define TAG "a"' > a.h && echo '#define TAG "b"' > b.h && ln -s a.h tag.h)");
  ASSERT_EQ(tag(), "a\n");
  shell("ln -sf b.h tag.h");
  EXPECT_EQ(tag(), "b\n");
}

TEST_F(SmallMake, ANewFileThatAWildcardTakesByItsStemIsSeen) {
  write_project(std::string(plain_rule) +
                "app: tag.h\ntag.h: $(wildcard word.*)\n\techo \\#define TAG \\\"$^\\\" > $@\n");
  write("word.en", "");
  ASSERT_EQ(tag(), "word.en\n");
  write("word.de", "");
  EXPECT_EQ(tag(), "word.de word.en\n");
}

TEST_F(SmallMake, AWildcardWhoseEndingIsAVariableTakesItsFirstFile) {
  write_project(std::string(plain_rule) +
                "KIND = tbl\napp: tag.h\ntag.h: $(wildcard *.$(KIND))\n\techo \\#define TAG \\\"$^\\\" > $@\n");
  ASSERT_EQ(tag(), "\n");
  write("new.tbl", "");
  EXPECT_EQ(tag(), "new.tbl\n");
}

TEST_F(SmallMake, APrefixInTheSourceIsNoReasonToBuildAgain) {
  write_project(std::string(plain_rule) + "install:\n\tinstall -D app $(DESTDIR)$(PREFIX)/bin/installed\n");
  write("tag.h", "#define TAG \"one\"\n");
  fs::create_directory(path("doc"));
  const Strings options{"--prefix", "install"};
  ASSERT_TRUE(passes(run(options)));
  EXPECT_EQ(run(options).with_status("ran"), "");
  edit("tag.h", "one", "two");
  ASSERT_TRUE(passes(run(options)));
  EXPECT_EQ(shell("install/bin/installed"), "two\n");
  EXPECT_THAT(run(options).err, Not(HasSubstr("changed")));
}

TEST_F(SmallMake, ItMayReadFromItsPrefix) {
  write_project(std::string(plain_rule) +
                "app: tag.h\ntag.h:\n\tcat out/etc/tag.conf > $@ || cp default $@\n"
                "install:\n\tinstall -D app $(DESTDIR)$(PREFIX)/bin/app\n\tinstall -Dm644 default "
                "$(DESTDIR)$(PREFIX)/etc/tag.conf\n");
  write("default", "#define TAG \"one\"\n");
  ASSERT_TRUE(passes(run({"--prefix", "out"})));
  edit("out/etc/tag.conf", "one", "two");
  ASSERT_EQ(run({"--prefix", "out"}).status, 0);
  EXPECT_EQ(shell("out/bin/app"), "two\n");
}

TEST_F(SmallMake, AProfileStoreInTheSourceIsNoPartOfIt) {
  fs::remove(path("CMakeLists.txt"));
  write("Makefile", "app: app.o work.o server.o\nCFLAGS = -O2\n");
  fs::create_directory(path("cache"));
  write("doc/notes", "");
  recipe("pgo", R"({"stages": {"baseline": null, "benchmark": null}})");
  const Strings options{"--reuse-profiles", "cache/pgo"};
  ASSERT_EQ(run(options).status, 0);
  EXPECT_THAT(run(options).err, Not(HasSubstr("changed")));
}

TEST_F(SmallMake, InitKnowsALibraryWithoutItsPrefix) {
  write_project("app: main.c libword.so\n\t$(CC) $^ -o $@\nlibword.so:\n\t$(CC) -shared -x c /dev/null -o $@\n");
  write("tag.h", "#define TAG \"one\"\n");
  ASSERT_EQ(driver({"init", "-y", "--target", "app", "--target", "word", "--train", "x"}).status, 0);
  EXPECT_THAT(read_file(path("pgo.json")), HasSubstr(R"(["app", "libword"])"));
}

TEST_F(SmallMake, AWildcardThatTookOnlyProductsTakesANewFileToo) {
  write_project(std::string(plain_rule) +
                "app: made.html\nmade.html:\n\ttouch $@\ninstall:\n"
                "\tinstall -D app $(DESTDIR)$(PREFIX)/bin/app\n\tcp *.html $(DESTDIR)$(PREFIX)\n");
  write("tag.h", "#define TAG \"one\"\n");
  write("doc/notes", "");
  ASSERT_TRUE(passes(run()));
  write("new.html", "");
  ASSERT_TRUE(passes(run()));
  EXPECT_TRUE(is_file(path("work/install/new.html")));
}

// It installs its manuals.
class ManualsOfSmallMake : public SmallMake {
 protected:
  void SetUp() override {
    SmallMake::SetUp();
    write_project(std::string(plain_rule) +
                  "install:\n\tinstall -D app $(DESTDIR)$(PREFIX)/bin/app\n"
                  "\tcp -p README.* *.[1-9] $(DESTDIR)$(PREFIX)\n");
    write("tag.h", "#define TAG \"one\"\n");
    shell("mkdir doc && echo a > README.en && echo b > app.1");
    ASSERT_TRUE(passes(run()));
  }
};

TEST_F(ManualsOfSmallMake, ANewOneIsInstalled) {
  for (const std::string name : {"README.de", "other.5"}) {
    write(name, "");
    ASSERT_TRUE(passes(run()));
    EXPECT_TRUE(is_file(path("work/install/" + name))) << name;
  }
}

TEST_F(ManualsOfSmallMake, ANewModeIsInstalled) {
  shell("chmod 600 app.1");
  ASSERT_TRUE(passes(run()));
  EXPECT_EQ(shell("stat -c %a work/install/app.1"), "600\n");
}

// One of its two tests always fails. The other fails if the program says "bad".
class FailingSuiteOfSmallMake : public SmallMake {
 protected:
  Outcome install(const std::string& tag) const {
    write_project("TAG = good\nCFLAGS += -DTAG='\"$(TAG)\"'\napp: main.o\n\t$(CC) $^ -o $@\ntest:\n\t@sh tests.sh\n");
    write("tag.h", "");
    write("tests.sh", "echo \"$PWD/network failed\"\n[ $(./app) != bad ] || echo output failed\nexit 1\n");
    write("recipe.json", replace_all(R"({"version": 1, "toolchain": "gcc", "project": {"targets": ["app"]}, "stages": {
        "usual": {"kind": "build"}, "other": {"kind": "build", "defines": {"TAG": "@"}},
        "install": {"kind": "install", "of": "other", "against": "usual", "tests": true}}})",
                                     "@", tag));
    return run();
  }
};

TEST_F(FailingSuiteOfSmallMake, ExcusesTheSameFailure) {
  const Outcome outcome = install("fine");
  ASSERT_TRUE(passes(outcome));
  EXPECT_EQ(outcome.stage("install")["metrics"]["tests"].text(), "fail as on usual");
}

TEST_F(FailingSuiteOfSmallMake, ExcusesNoOther) {
  EXPECT_TRUE(stops(install("bad"), 4, "output-differs", "output failed"));
}

class ModeOfSmallMake : public SmallMake {
 protected:
  void SetUp() override {
    SmallMake::SetUp();
    write_project(std::string("MODE ?= plain\nCFLAGS += -DTAG='\"$(MODE)\"'\n") + plain_rule);
    write("tag.h", "");
  }
};

TEST_F(ModeOfSmallMake, FollowsTheShell) {
  ASSERT_EQ(tag(), "plain\n");
  EXPECT_EQ(tag({{"MODE", "fancy"}}), "fancy\n");
  EXPECT_EQ(run({}, {{"MODE", "fancy"}, {"UNRELATED", "1"}}).with_status("ran"), "");
}

TEST_F(ModeOfSmallMake, FollowsANewMakefileThatTakesPrecedence) {
  ASSERT_EQ(tag(), "plain\n");
  write("GNUmakefile", "MODE = local\ninclude Makefile\n");
  EXPECT_EQ(tag(), "local\n");
}

TEST_F(ModeOfSmallMake, FollowsAPackageOutsideTheSource) {
  const TemporaryDirectory outside;
  const Environment env{{"PKG_CONFIG_PATH", outside.path()}};
  edit("Makefile", "plain", "$(shell pkg-config --modversion dep)");
  write(outside.path() / "dep.pc", "Name: dep\nDescription: a dependency\nVersion: 1\n");
  ASSERT_EQ(tag(env), "1\n");
  edit(outside.path() / "dep.pc", "1", "2");
  EXPECT_EQ(tag(env), "2\n");
}

TEST_F(SmallMake, AHeaderThatItBeginsToGenerateIsFound) {
  write_project(std::string(plain_rule) + "app: $(MORE)\nmore.h:\n\techo '#define TAG \"on\"' > $@\n");
  write("tag.h", "#if __has_include(\"more.h\")\n#include \"more.h\"\n#else\n#define TAG \"off\"\n#endif\n");
  ASSERT_EQ(tag(), "off\n");
  edit("Makefile", "$(MORE)", "more.h");
  EXPECT_EQ(tag(), "on\n");
}

class PrebuiltDependency : public SmallMake {
 protected:
  void write_project_with(const std::string& variables) const {
    write_project(variables + plain_rule);
    write("tag.h", "__attribute__((weak)) char* dep(void);\n#define TAG (dep ? dep() : \"without\")\n");
    write("dep/dep.c", "char* dep(void) { return \"with\"; }\n");
    shell("cd dep && cc -c dep.c && ar rc libdep.a dep.o");
  }
};

TEST_F(PrebuiltDependency, IsLinkedWhereItIsRequired) {
  write_project_with("LIBS = -Wl,-u,dep -Ldep -ldep\n");
  EXPECT_EQ(tag(), "with\n");
  EXPECT_EQ(run().with_status("ran"), "");
}

TEST_F(PrebuiltDependency, IsLinkedWhereItIsOptional) {
  write_project_with("LIBS = -Wl,-u,dep $(wildcard dep/libdep.a)\n");
  EXPECT_EQ(tag(), "with\n");
}

TEST_F(PrebuiltDependency, MayLieInABuildDirectoryOfItsOwn) {
  write_project_with("LIBS = -Wl,-u,dep dep/build/libdep.a\n");
  shell("cd dep && mkdir build && mv *.[ao] build && touch build/CMakeCache.txt");
  ASSERT_EQ(tag(), "with\n");
  shell("cd dep && sed -i s/with/newer/ dep.c && cd build && cc -c ../dep.c && ar rc libdep.a dep.o");
  EXPECT_EQ(tag(), "newer\n");
}

TEST_F(PrebuiltDependency, IsNoneIfTheProjectMakesIt) {
  write_project_with("LIBS = -Wl,-u,dep dep/libdep.a\n");
  append_file(path("Makefile"),
              "app: dep/libdep.a\ndep/libdep.a:\n\tcd dep && $(CC) -c dep.c && ar rc libdep.a dep.o\n");
  edit("dep/dep.c", "with", "fresh");
  EXPECT_EQ(tag(), "fresh\n");
}

TEST_F(PrebuiltDependency, IsNoneIfOnlyTheInstallMakesIt) {
  write_project_with("");
  append_file(path("Makefile"),
              "install: dep/libdep.a\n\tinstall -D $< $(DESTDIR)$(PREFIX)/lib/libdep.a\n"
              "dep/libdep.a:\n\tcd dep && $(CC) -c dep.c && ar rc libdep.a dep.o\n");
  edit("dep/dep.c", "with", "fresh");
  ASSERT_TRUE(passes(run()));
  EXPECT_THAT(read_file(path("work/install/lib/libdep.a")), HasSubstr("fresh"));
}

TEST_F(PrebuiltDependency, EndsWhenTheProjectGetsARuleForIt) {
  write_project_with("LIBS = -Wl,-u,dep dep/libdep.a\n");
  ASSERT_EQ(tag(), "with\n");
  append_file(path("Makefile"),
              "app: dep/libdep.a\ndep/libdep.a:\n\tcd dep && $(CC) -c dep.c && ar rc libdep.a dep.o\n");
  edit("dep/dep.c", "with", "fresh");
  EXPECT_EQ(tag(), "fresh\n");
}

class InstallOfSmallMake : public SmallMake {
 protected:
  void install_with(const std::string& rules) const {
    write_project("app: main.c tag.h\n\t$(CC) -O2 main.c -o $@\n" + rules);
    write("tag.h", "#define TAG \"one\"\n");
  }
};

TEST_F(InstallOfSmallMake, ALineWithoutDestdirFindsTheInstalledFilesUnderTheRealPrefix) {
  install_with(R"(install:
	$(CC) -O2 -include tag.h -DDATA='"$(PREFIX)/share"' main.c -o app
	install -D app $(DESTDIR)$(PREFIX)/bin/app
	cd $(PREFIX)/bin && ln -s app alias
	mkdir -p $(PREFIX)/var/log
)");
  write("tag.h", "#ifdef DATA\n#define TAG DATA\n#else\n#define TAG \"\"\n#endif\n");
  ASSERT_TRUE(passes(run()));
  EXPECT_EQ(shell("work/install/bin/alias"), path("work/install/share\n"));
  EXPECT_TRUE(is_folder(path("work/install/var/log")));
}

TEST_F(InstallOfSmallMake, FilesForAPrefixOfItsOwnComeIntoOurs) {
  install_with("install:\n\tinstall -D app $(DESTDIR)/usr/bin/app\n\tinstall -D tag.h $(DESTDIR)/usr/include/tag.h\n");
  ASSERT_TRUE(passes(run()));
  EXPECT_EQ(shell("cd work/install && bin/app && ls include"), "one\ntag.h\n");
}

TEST_F(InstallOfSmallMake, SoDoThoseOfARuleThatKnowsNoVariable) {
  const TemporaryDirectory top;
  install_with(fmt::format("install:\n\tinstall -D app {0}/bin/app\n\tinstall -D tag.h {0}/include/tag.h\n",
                           top.path().string()));
  ASSERT_TRUE(passes(run()));
  EXPECT_EQ(shell("cd work/install && bin/app && ls include"), "one\ntag.h\n");
  EXPECT_THAT(list_directory(top.path()), IsEmpty());
}

TEST_F(InstallOfSmallMake, ARuleMayMakeThePrefixAnew) {
  install_with(
      "install:\n\trm -rf $(PREFIX)\n\tinstall -D app $(PREFIX)/bin/app\n\tinstall -D tag.h $(PREFIX)/include/tag.h\n");
  ASSERT_TRUE(passes(run()));
  EXPECT_EQ(shell("cd work/install && bin/app && ls include"), "one\ntag.h\n");
}

TEST_F(InstallOfSmallMake, DestdirMayStandForThePrefix) {
  install_with("DESTDIR ?= /usr/local\ninstall:\n\tinstall -D app $(DESTDIR)/bin/app\n");
  ASSERT_TRUE(passes(run()));
  EXPECT_EQ(shell("work/install/bin/app"), "one\n");
}

TEST_F(InstallOfSmallMake, DirectoriesKeepTheirModes) {
  install_with(
      "install:\n\tinstall -D app $(DESTDIR)$(PREFIX)/bin/app\n\tinstall -d -m 2770 $(DESTDIR)$(PREFIX)/spool\n");
  ASSERT_TRUE(passes(run()));
  EXPECT_EQ(shell("stat -c %a work/install/spool"), "2770\n");
}

TEST_F(InstallOfSmallMake, ALinkThatHasGoneIsPutBack) {
  install_with("install:\n\tinstall -D app $(DESTDIR)$(PREFIX)/bin/app\n\tln -s app $(DESTDIR)$(PREFIX)/bin/alias\n");
  ASSERT_TRUE(passes(run()));
  EXPECT_EQ(run().with_status("ran"), "");
  fs::remove(path("work/install/bin/alias"));
  ASSERT_TRUE(passes(run()));
  EXPECT_EQ(shell("work/install/bin/alias"), "one\n");
}

TEST_F(InstallOfSmallMake, AnEditedConfigurationFileStays) {
  install_with(
      "install:\n\tinstall -D app $(DESTDIR)$(PREFIX)/bin/app\n\tinstall -D -m 644 Makefile "
      "$(DESTDIR)$(PREFIX)/etc/app\n");
  ASSERT_TRUE(passes(run()));
  write("work/install/etc/app", "mine");
  edit("tag.h", "one", "two");
  EXPECT_EQ(tag(), "two\n");
  EXPECT_EQ(read_file(path("work/install/etc/app")), "mine");
}

}  // namespace
}  // namespace pgo
