#include "driver/engine/delivery.hpp"
#include "driver/engine/record.hpp"
#include "driver/engine/work_dir.hpp"
#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

using Storage = InDirectory;

TEST(Fingerprints, SayWhatChanged) {
  Fingerprint before;
  Fingerprint after;
  before.add("the flags", "-O2");
  after.add("the flags", "-O2");
  EXPECT_EQ(after.change_since(Fingerprint::from_json(before.to_json())), std::nullopt);
  before.add("old.js", "1");
  after.add("the flags", "-g");
  EXPECT_EQ(after.change_since(before), "the flags, old.js changed");
}

TEST_F(Storage, ADeliveryReplacesAndRemovesOnlyItsOwnFiles) {
  for (const char* name : {"first/bin/a", "first/bin/gone", "first/bin/edited", "to/bin/theirs"}) write(name, "1");
  deliver(path("first"), path("to"), "me");
  write("to/bin/edited", "by hand");
  for (const char* name : {"second/bin/a", "third/bin/a", "third/bin/edited"}) write(name, "2");
  EXPECT_THAT(codes_of(findings_of([&] { deliver(path("third"), path("to"), "me"); })), ElementsAre("foreign-file"));
  EXPECT_EQ(read_file(path("to/bin/a")), "1");

  deliver(path("second"), path("to"), "me");
  EXPECT_EQ(read_file(path("to/bin/a")), "2");
  EXPECT_FALSE(fs::exists(path("to/bin/gone")));
  withdraw_deliveries(path("to"));
  EXPECT_THAT(files_below(path("to")), ElementsAre(path("to/bin/edited"), path("to/bin/theirs")));
}

TEST_F(Storage, WorkDirectoriesThatCannotWorkAreRefused) {
  write("new/.pgo-driver-work", R"({"version": 2})");
  EXPECT_THAT(codes_of(findings_of([&] { WorkDir(path("new")).claim(); })), ElementsAre("newer-format"));
  EXPECT_THAT(text_of(findings_of([&] { WorkDir(path("100%")).claim(); })), HasSubstr("'%'"));
}

}  // namespace
}  // namespace pgo
