// A source that is large enough for the stages' copies to share their files.
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

// Two builds, of which only the second defines SECOND. The first is installed last.
class LargeSource : public DriverTest {
 protected:
  void write_project(const std::string& rules) const {
    shell("rm *.c *.h CMakeLists.txt && mkdir many && seq -f many/%g.txt 5000 | xargs touch");
    write("main.c", "#include \"tag.h\"\nint puts(const char*);\nint main(void) { return puts(TAG) < 0; }\n");
    write("tag.h", "#define TAG \"one\"\n");
    write("data/notes", "the user's\n");
    write("Makefile",
          "app: main.c\n\t$(CC) -O2 $< -o $@\nfiles:\n\tinstall -D app $(DESTDIR)$(PREFIX)/bin/app\n"
          "\tcp -r data $(DESTDIR)$(PREFIX)\ninstall: files\n" +
              rules);
    write("recipe.json", R"({"version": 1, "toolchain": "gcc", "project": {"targets": ["app"]}, "stages": {
        "first": {"kind": "build"},
        "second": {"kind": "build", "after": ["first"], "defines": {"SECOND": "1"}},
        "install-second": {"kind": "install", "of": "second", "prefix": "work-second"},
        "install-first": {"kind": "install", "of": "first", "prefix": "work-first", "after": ["install-second"]}}})");
  }

  bool is_shared(const std::string& name) const {
    return fs::equivalent(path("work/stages/first/build/" + name), path("work/stages/second/build/" + name));
  }
};

TEST_F(LargeSource, ALaterStageLinksToTheFilesOfAnEarlierOne) {
  write_project("");
  ASSERT_TRUE(passes(run()));
  EXPECT_TRUE(is_shared("many/1.txt"));
  EXPECT_TRUE(is_shared("main.c"));
  EXPECT_EQ(fs::hard_link_count(path("main.c")), 1);
}

TEST_F(LargeSource, AnEditReachesEachStage) {
  write_project("");
  ASSERT_TRUE(passes(run()));
  edit("tag.h", "one", "two");
  ASSERT_TRUE(passes(run()));
  EXPECT_EQ(shell("work-first/bin/app && work-second/bin/app"), "two\ntwo\n");
}

TEST_F(LargeSource, WhatOneBuildWritesInPlaceStaysInItsStage) {
  write_project("ifdef SECOND\napp: more\nmore:\n\techo second >> data/notes\nendif\n");
  ASSERT_TRUE(passes(run()));
  EXPECT_EQ(read_file(path("work-first/data/notes")), "the user's\n");
  EXPECT_EQ(read_file(path("work-second/data/notes")), "the user's\nsecond\n");
}

TEST_F(LargeSource, WhatAnInstallRuleWritesInPlaceStaysInItsStage) {
  write_project("files: more\nmore:\n\techo installed >> data/notes\n");
  ASSERT_TRUE(passes(run()));
  EXPECT_EQ(read_file(path("work-first/data/notes")), "the user's\ninstalled\n");
  EXPECT_EQ(read_file(path("work-second/data/notes")), "the user's\ninstalled\n");
}

TEST_F(LargeSource, ABuildMayUseAToolThatRefusesLinkedFiles) {
  write_project("app: data/notes.gz\ndata/notes.gz:\n\tgzip -k data/notes\n");
  ASSERT_TRUE(passes(run()));
  EXPECT_EQ(shell("zcat work-second/data/notes.gz"), "the user's\n");
  EXPECT_TRUE(is_shared("many/1.txt"));
}

TEST_F(LargeSource, AnInstallRuleMayUseAToolThatRefusesLinkedFiles) {
  write_project("files: data/notes.gz\ndata/notes.gz:\n\tgzip -k data/notes\n");
  ASSERT_TRUE(passes(run()));
  EXPECT_EQ(shell("zcat work-first/data/notes.gz work-second/data/notes.gz"), "the user's\nthe user's\n");
}

}  // namespace
}  // namespace pgo
