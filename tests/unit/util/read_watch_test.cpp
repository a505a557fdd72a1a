#include "driver/util/read_watch.hpp"

#include <fstream>

#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

using Watching = InDirectory;

bool skips_nothing(const fs::path& /*directory*/) { return false; }

TEST_F(Watching, AReadIsNotLostWhenTheKernelDropsEvents) {
  const Paths often{write("a", "1"), write("b", "2")};
  const fs::path last = write("last", "3");
  const int room = parse_integer<int>(trim(read_file("/proc/sys/fs/inotify/max_queued_events"))).value_or(0);
  Progress silent;
  ReadWatch watch({last.parent_path()}, skips_nothing, silent);
  // In turns, since the kernel merges equal events.
  for (int i = 0; i <= room; ++i) read_file(often.at(i % 2));
  read_file(last);
  EXPECT_TRUE(watch.accesses().read.contains(last));
}

// Listing that many directories after the overflow would overflow the queue again.
TEST_F(Watching, AnOverflowInALargeTreeComesToAnEnd) {
  const int room = parse_integer<int>(trim(read_file("/proc/sys/fs/inotify/max_queued_events"))).value_or(0);
  for (int i = 0; i <= room / 2; ++i) fs::create_directory(path(std::to_string(i)));
  const Paths often{write("a", "1"), write("b", "2")};
  const fs::path unread = write("unread", "3");
  Progress silent;
  ReadWatch watch({path()}, skips_nothing, silent);
  for (int i = 0; i <= room; ++i) read_file(often.at(i % 2));
  watch.tick();
  EXPECT_TRUE(watch.accesses().read.contains(unread));
}

TEST_F(Watching, WalksThroughALargeTreeDoNotMakeItsFilesInputs) {
  for (int i = 0; i < 5000; ++i) write(fmt::format("{}/{}/file", i / 100, i), "");
  Progress silent;
  ReadWatch watch({path()}, skips_nothing, silent);
  for (int walk = 0; walk < 3; ++walk) files_below(path());
  EXPECT_THAT(watch.accesses().read, IsEmpty());
}

TEST_F(Watching, AFileThatIsOpenedForWritingAndLeftAloneIsRead) {
  const fs::path database = write("database", "1");
  const fs::path output = write("output", "");
  Progress silent;
  ReadWatch watch({path()}, skips_nothing, silent);
  std::fstream(database).get();
  append_file(output, "2");
  EXPECT_THAT(watch.accesses().read, ElementsAre(database));
}

TEST_F(Watching, AFileThatIsEditedWhileAReaderHasItOpenIsRead) {
  const fs::path input = write("input", "1");
  const fs::path output = write("output", "");
  Progress silent;
  ReadWatch watch({path()}, skips_nothing, silent);
  append_file(output, "2");
  read_file(output);
  {
    const std::ifstream reader(input);
    append_file(input, "2");
    watch.tick();
  }
  EXPECT_THAT(watch.accesses().read, ElementsAre(input));
  EXPECT_THAT(watch.accesses().changed, ElementsAre(input, output));
}

TEST_F(Watching, OneFileThatIsOpenedOverAndOverMakesNoOtherAnInput) {
  const fs::path often = write("often", "1");
  write("unread", "2");
  Progress silent;
  ReadWatch watch({path()}, skips_nothing, silent);
  for (int i = 0; i < 20000; ++i) read_file(often);
  EXPECT_THAT(watch.accesses().read, ElementsAre(often));
}

TEST_F(Watching, AHiddenDirectoryIsWatchedToo) {
  const fs::path file = write(".settings/flags", "1");
  Progress silent;
  ReadWatch watch({path()}, skips_nothing, silent);
  read_file(file);
  EXPECT_THAT(watch.accesses().read, ElementsAre(file));
}

}  // namespace
}  // namespace pgo
