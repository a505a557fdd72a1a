// What the driver learns of a build: from CMake's trace, from Ninja's graph and from the wrapper's log.
#include "driver/build_system/cmake/configure_trace.hpp"
#include "driver/build_system/cmake/source_tracker.hpp"
#include "driver/build_system/wrapped/wrapper_log.hpp"
#include "driver/compiler/wrapper_settings.hpp"
#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

class ConfigureTrace : public InDirectory {
 protected:
  Observations reads_of(const std::string& command, const Strings& arguments, std::string_view list_file = "") {
    const Json line = Json::object(
        {{"args", arguments}, {"cmd", command}, {"file", write("source/CMakeLists.txt", list_file)}, {"frame", 1}});
    return read_configure_trace(write("trace", line.dump() + "\n"), {path("source"), path("stage/build")},
                                path("source"), hashes_);
  }

  FileHashes hashes_;
};

TEST_F(ConfigureTrace, AFileThatWasReadCounts) {
  write("source/VERSION", "1");
  const Observations reads = reads_of("FILE", {"READ", "VERSION", "text"});
  EXPECT_THAT(reads.changed(hashes_), IsEmpty());
  EXPECT_THAT(reads.changed(hashes_), Not(Contains(write("source/unread", "2").string())));
  const std::string edited = write("source/VERSION", "2");
  EXPECT_THAT(reads.changed(hashes_), ElementsAre(edited));
}

TEST_F(ConfigureTrace, ANewMatchOfAGlobCounts) {
  const Observations reads = reads_of("file", {"GLOB_RECURSE", "sources", "*.c"});
  write("source/notes.txt", "");
  EXPECT_THAT(reads.changed(hashes_), IsEmpty());
  write("source/deep/new.c", "");
  EXPECT_THAT(reads.changed(hashes_), ElementsAre(path("source/**/*.c").string()));
}

TEST_F(ConfigureTrace, AFileThatWasLookedForCounts) {
  const Observations reads = reads_of("if", {"NOT", "EXISTS", "local.cmake"});
  const std::string added = write("source/local.cmake", "");
  EXPECT_THAT(reads.changed(hashes_), ElementsAre(added));
}

TEST_F(ConfigureTrace, AVariableCountsUnlessItDiffersInEveryShell) {
  const Json reads = reads_of("set", {"x"}, "set(x $ENV{FLAVOUR} $ENV{PWD})").to_json();
  EXPECT_THAT(reads["variables"].keys(), ElementsAre("FLAVOUR"));
}

class Tracker : public InDirectory {
 protected:
  void SetUp() override {
    write("input", "one");
    write("stage/build/build.ninja",
          "rule copy\n  command = cp $in $out\nbuild output: copy " + path("input").string() + "\n");
    build();
  }

  // Returns the changes that the tracker saw before the build.
  Strings build() {
    SourceTracker tracker(path("stage/build"), {}, workspace_);
    const Strings changed = tracker.update();
    runner_.require("ninja", {{"ninja", "-C", path("stage/build")}});
    tracker.update();
    return changed;
  }

  Progress silent_;
  Runner runner_{path("logs"), silent_, 1};
  FileHashes hashes_;
  Workspace workspace_{path("stage"), path("shared"), nullptr, runner_, hashes_};
};

TEST_F(Tracker, RedoesWhatAnOlderFileWentInto) {
  fs::last_write_time(write("input", "two"), fs::file_time_type::clock::now() - std::chrono::days(9));
  EXPECT_THAT(build(), ElementsAre(path("input").string()));
  EXPECT_EQ(read_file(path("stage/build/output")), "two");
}

TEST_F(Tracker, TakesTheSameContentForNoChange) {
  write("input", "one");
  EXPECT_THAT(build(), IsEmpty());
}

class WrapperLogs : public InDirectory {
 protected:
  void log(const std::string& output, const std::string& source, const Strings& arguments) const {
    const Json entry = Json::object({{"directory", path()},
                                     {"output", path(output)},
                                     {"file", source.empty() ? fs::path() : path(source)},
                                     {"kept", "key"},
                                     {"arguments", arguments}});
    append_file(WrapperSettings{path()}.log(), entry.dump() + "\n");
  }
};

TEST_F(WrapperLogs, TheLastWholeLineOfAnOutputCounts) {
  write("a.c", "");
  log("a.o", "a.c", {"cc", "-O1"});
  log("a.o", "a.c", {"cc", "-O2"});
  append_file(WrapperSettings{path()}.log(), R"({"directory":"/","output":"a.o","argu)");
  const CompileCommands compiles = WrapperLog(path()).project({}).compiles;
  ASSERT_EQ(compiles.size(), 1);
  EXPECT_THAT(compiles[0].arguments, ElementsAre("cc", "-O2"));
}

TEST_F(WrapperLogs, AProbeOfTheCompilerIsNoPartOfTheProject) {
  log("probe.o", "probe.c", {"cc"});
  log("probe", "", {"cc", "probe.o"});
  const ProjectModel project = WrapperLog(path()).project({});
  EXPECT_THAT(project.compiles, IsEmpty());
  EXPECT_THAT(project.targets, IsEmpty());
}

TEST_F(WrapperLogs, ALibraryGoesByTheNameThatTheRecipeUses) {
  fs::copy_file("/bin/true", path("libfoo.so.1.2"));
  log("libfoo.so.1.2", "", {"cc", "-shared"});
  EXPECT_TRUE(WrapperLog(path()).project({}).targets.contains("libfoo"));
  EXPECT_TRUE(WrapperLog(path()).project({"foo"}).targets.contains("foo"));
}

}  // namespace
}  // namespace pgo
