#include "driver/util/read_watch.hpp"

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

TEST_F(Watching, AWriteKeepsOtherStagesAway) {
  struct Permission : Progress {
    void allow_others(bool allowed) override { given = allowed; }
    bool given = false;
  } permission;
  ReadWatch watch({write("a", "").parent_path()}, skips_nothing, permission);
  watch.allow_others_until_a_write();
  EXPECT_TRUE(permission.given);
  write("version.h", "1");
  watch.tick();
  EXPECT_FALSE(permission.given);
}

}  // namespace
}  // namespace pgo
