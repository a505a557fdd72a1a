#include <sys/wait.h>

#include "driver/engine/record.hpp"
#include "driver/engine/work_dir.hpp"
#include "driver/tools/prefix.hpp"
#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

using Storage = InDirectory;

TEST_F(Storage, ARecordThatLacksAFigureIsNoRecord) {
  const Record record{.outputs = {.fit = Fit{.stale_share = 0.7}}};
  record.save(path("record.json"));
  EXPECT_EQ(Record::load(path("record.json")).value_or(Record{}).to_json().dump(), record.to_json().dump());
  write("record.json", replace_all(read_file(path("record.json")), "0.7", "null"));
  EXPECT_FALSE(Record::load(path("record.json")).has_value());
}

TEST_F(Storage, AnUpdateThatFailsItsCheckLeavesThePrefixAsItWas) {
  const auto reject = [] { fail(codes::broken_binary, "it does not run", "Repair it."); };
  for (const char* name : {"first/bin/a", "first/lib/gone"}) write(name, "1");
  EXPECT_THAT(text_of(findings_of([&] { update_prefix(path("first"), path("to"), "me", reject); })),
              HasSubstr("Nothing was installed"));
  EXPECT_FALSE(fs::exists(path("to")));

  update_prefix(path("first"), path("to"), "me");
  const std::string list = read_file(path("to/.pgo-driver-files"));
  for (const char* name : {"second/bin/a", "second/share/new"}) write(name, "2");
  EXPECT_THAT(text_of(findings_of([&] { update_prefix(path("second"), path("to"), "me", reject); })),
              HasSubstr("has been put back"));
  EXPECT_THAT(files_below(path("to")),
              ElementsAre(path("to/.pgo-driver-files"), path("to/bin/a"), path("to/lib/gone")));
  EXPECT_EQ(read_file(path("to/bin/a")), "1");
  EXPECT_EQ(read_file(path("to/.pgo-driver-files")), list);
}

TEST_F(Storage, AnUpdateIsUndoneIfItsProcessIsKilledAndTheNextOneWaitsForThat) {
  write("first/a", "1");
  write("second/a", "2");
  write("third/b", "3");
  update_prefix(path("first"), path("to"), "me");
  const pid_t child = fork();
  if (child == 0) update_prefix(path("second"), path("to"), "me", [] { raise(SIGKILL); });
  waitpid(child, nullptr, 0);
  update_prefix(path("third"), path("to"), "another");
  EXPECT_EQ(read_file(path("to/a")), "1");
  clear_prefix(path("to"));
  EXPECT_THAT(list_directory(path("to")), IsEmpty());
}

TEST_F(Storage, CleanRemovesItsOwnHalfWrittenFilesAndNobodyElses) {
  const WorkDir work(path("work"));
  work.claim();
  write(temporary_name_for(work.result()), "");

  write("work/download.partial", "");
  EXPECT_THAT(work.clean(), ElementsAre(path("work/download.partial")));
}

TEST_F(Storage, ADeliveryReplacesAndRemovesOnlyItsOwnFiles) {
  for (const char* name : {"first/bin/a", "first/bin/gone", "first/bin/edited", "to/bin/theirs"}) write(name, "1");
  update_prefix(path("first"), path("to"), "me");
  write("to/bin/edited", "by hand");
  for (const char* name : {"second/bin/a", "third/bin/a", "third/bin/edited"}) write(name, "2");
  EXPECT_THAT(codes_of(findings_of([&] { update_prefix(path("third"), path("to"), "me"); })),
              ElementsAre("foreign-file"));
  EXPECT_EQ(read_file(path("to/bin/a")), "1");

  update_prefix(path("second"), path("to"), "me");
  EXPECT_EQ(read_file(path("to/bin/a")), "2");
  EXPECT_FALSE(fs::exists(path("to/bin/gone")));
  clear_prefix(path("to"));
  EXPECT_THAT(files_below(path("to")), ElementsAre(path("to/bin/edited"), path("to/bin/theirs")));
}

TEST_F(Storage, WorkDirectoriesThatCannotWorkAreRefused) {
  write("new/.pgo-driver-work", R"({"version": 2})");
  EXPECT_THAT(codes_of(findings_of([&] { WorkDir(path("new")).claim(); })), ElementsAre("newer-format"));
  EXPECT_THAT(text_of(findings_of([&] { WorkDir(path("100%")).claim(); })), HasSubstr("'%'"));
}

TEST(StoredTree, OfTheFirstReleaseKeepsItsTrainerAndItsTests) {
  const auto made =
      read_as<Tree>(json(R"({"directory": "/b", "binaries": [{"target": "t", "file": "/b/t", "trainer": true}],
      "origin": {"system": "make", "test_command": ["make", "check"]}})"));
  EXPECT_TRUE(made.binaries.at(0).is_trainer);
  EXPECT_THAT(made.origin.tests.command, ElementsAre("make", "check"));
  const auto by_cmake = read_as<Tree>(json(R"({"directory": "/b", "binaries": [], "origin": {"test_command": []}})"));
  EXPECT_EQ(by_cmake.origin.tests.command.at(0), "ctest");
}

}  // namespace
}  // namespace pgo
