#include "driver/build_system/outside_places.hpp"

#include "driver/util/machine.hpp"
#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

using testing::IsSupersetOf;

TEST(NamedPaths, AreFoundInMakefilesShellAndPython) {
  EXPECT_THAT(paths_named_in("DATA=/a/one\nx.h: /a/two\n\tgen </a/three --in=/a/four;\nopen('/a/five')\n/a/six"),
              IsSupersetOf(Paths{"/a/one", "/a/two", "/a/three", "/a/four", "/a/five", "/a/six"}));
}

TEST(NamedPaths, MayHaveSpaces) {
  EXPECT_THAT(paths_named_in(R"(cat "/my data/one" /my\ data/two)"),
              IsSupersetOf(Paths{"/my data/one", "/my data/two"}));
}

TEST(NamedPaths, EndAtTheDirectoryBeforeAVariableOrAWildcard) {
  EXPECT_THAT(paths_named_in("cat /a/table-$n /b/*.def\n%.h: /c/%.in"), ElementsAre("/a/", "/b/", "/c/"));
}

TEST(NamedPaths, MayStartAtHome) {
  const fs::path home = environment_value("HOME").value_or("");
  EXPECT_THAT(paths_named_in("~/a $HOME/b $(HOME)/c $ENV{HOME}/d"),
              ElementsAre(home / "a", home / "b", home / "c", home / "d"));
}

TEST(NamedPaths, AreNotThePartsOfOthers) { EXPECT_THAT(paths_named_in("$(top)/src lib/a.c s/x/y/"), IsEmpty()); }

class Places : public InDirectory {
 protected:
  Paths named_by(const std::string& makefile) const {
    const fs::path source = write("project/Makefile", makefile).parent_path();
    const OutsidePlaces places(source, path("work/shared"));
    places.note_the_obvious({.source = source, .install_prefix = path("prefix"), .roots = {source}});
    return places.load();
  }
};

TEST_F(Places, AFileStandsForItsDirectory) {
  EXPECT_THAT(named_by(fmt::format("GEN = \"{}\"", write("tools/gen.py", "").string())), ElementsAre(path("tools")));
}

TEST_F(Places, OneThatLiesBesideTheProjectStandsAlone) {
  EXPECT_THAT(named_by(fmt::format("DATA = \"{}\"", write("table", "").string())), ElementsAre(path("table")));
}

TEST_F(Places, AreNeitherTheSystemsNorTheRunsOwn) {
  std::string makefile = "A = /bin/sh /usr/include /tmp /opt /\n";
  for (const char* own : {"project/sub", "work/stages", "prefix"})
    makefile += fmt::format("A += \"{}\"\n", fresh_directory(path(own)).string());
  EXPECT_THAT(named_by(makefile), IsEmpty());
}

}  // namespace
}  // namespace pgo
