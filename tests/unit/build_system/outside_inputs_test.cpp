#include "driver/build_system/outside_inputs.hpp"

#include "driver/util/machine.hpp"
#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

using testing::IsSupersetOf;

TEST(NamedPaths, AreFoundInMakefilesShellAndPython) {
  EXPECT_THAT(
      paths_named_in("DATA=/a/one\nx.h: /a/two\n\tgen </a/three --in=/a/four -I/a/seven;\nopen('/a/five')\n/a/six"),
      IsSupersetOf(Paths{"/a/one", "/a/two", "/a/three", "/a/four", "/a/five", "/a/six", "/a/seven"}));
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

class PlacesOutside : public InDirectory {
 protected:
  // Each @ stands for the test's directory.
  void observe(const std::string& makefile, const Paths& known_beforehand = {}, const Strings& opened = {}) {
    const fs::path script = write("project/Makefile", replace_all(makefile, "@", path().string()));
    const BuildSpec spec{.source = path("project"), .install_prefix = path("prefix"), .roots = {path("project")}};
    Runner runner(path("work/logs"));
    const Workspace workspace{path("work/stages/build"), path("work/shared"), nullptr, runner, hashes_};
    OutsideInputs inputs(spec, workspace, known_beforehand);
    for (const auto& name : opened) read_file(path(name));
    stored_ = inputs.finish({script}).to_json().dump();
  }
  Strings changed() { return Observations::from_json(json(stored_)).changed(hashes_); }

 private:
  FileHashes hashes_;
  std::string stored_;
};

TEST_F(PlacesOutside, AScriptStandsForItsDirectory) {
  write("tools/gen.py", "");
  observe("GEN = \"@/tools/gen.py\"");
  write("tools/helper.py", "");
  EXPECT_THAT(changed(), ElementsAre(path("tools")));
}

TEST_F(PlacesOutside, DataStandsAlone) {
  write("data/table", "one");
  observe("DATA = ../data/table");
  write("data/other", "");
  EXPECT_THAT(changed(), IsEmpty());
  write("data/table", "two");
  EXPECT_THAT(changed(), ElementsAre(path("data/table")));
}

TEST_F(PlacesOutside, OfThoseKnownBeforehandOnlyTheOpenedCount) {
  for (const char* name : {"data/table", "results/last"}) write(name, "one");
  observe("A = ../data ../results", {path("project/Makefile")}, {"data/table"});
  for (const char* name : {"data/more", "results/last"}) write(name, "two");
  EXPECT_EQ(changed().size(), Confinement::diversion_hides_reads() ? 2 : 1);
  EXPECT_THAT(changed(), testing::Contains(path("data")));
}

TEST_F(PlacesOutside, TheSourceIsNoneUnderAnotherName) {
  fs::create_directory_symlink(fresh_directory(path("project")), path("link"));
  observe("A = '@/link'");
  write("project/run.log", "");
  EXPECT_THAT(changed(), IsEmpty());
}

TEST_F(PlacesOutside, OneMayBeMissing) {
  observe("-include ../local.mk");
  write("local.mk", "");
  EXPECT_THAT(changed(), ElementsAre(path("local.mk")));
}

TEST_F(PlacesOutside, ANameNeedNotBeUtf8) {
  write("caf\xe9", "one");
  observe("DATA = \"@/caf\xe9\"");
  EXPECT_THAT(changed(), IsEmpty());
  write("caf\xe9", "two");
  EXPECT_THAT(changed(), ElementsAre(path("caf\xe9")));
}

TEST_F(PlacesOutside, AreNotTheRunsOwnNorThoseOfCommentsAndChores) {
  const Strings directories{"project/sub", "work/stages", "prefix", "notes", "www"};
  for (const auto& each : directories) fs::create_directories(path(each));
  observe("A = /tmp '@' '@/project/sub' '@/work/stages' '@/prefix'\n# See '@/notes'.\ndeploy: app\n\tcp app '@/www'\n");
  for (const auto& each : directories) write(each + "/new", "");
  EXPECT_THAT(changed(), IsEmpty());
}

}  // namespace
}  // namespace pgo
