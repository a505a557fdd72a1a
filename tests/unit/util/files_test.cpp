#include "driver/util/hash.hpp"
#include "driver/util/open_watch.hpp"
#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

using Files = InDirectory;

TEST_F(Files, GlobsSpanDirectoriesAndSkipWhatTheyAreTold) {
  for (const char* name : {"a.js", "b.txt", "x/c.js", "x/y/d.js", "skip/e.js", "[odd]/f.txt"}) write(name, "");
  const auto skip = [](const fs::path& folder) { return folder.filename() == "skip"; };
  EXPECT_THAT(glob_files(path(), "**/*.js", skip), ElementsAre(path("a.js"), path("x/c.js"), path("x/y/d.js")));
  EXPECT_THAT(glob_files(path(), "x"), ElementsAre(path("x/c.js"), path("x/y/d.js")));
  EXPECT_THAT(glob_files("/elsewhere", path("[odd]/*.txt")), ElementsAre(path("[odd]/f.txt")));
}

TEST_F(Files, AFileAppearsOnlyWhenCommitted) {
  write("result", "old");
  AtomicFile(path("result")).write(std::string(1'000'000, 'x'));
  EXPECT_EQ(read_file(path("result")), "old");
  EXPECT_THAT(list_directory(path()), ElementsAre(path("result")));
}

TEST_F(Files, LinesCrossBlocksAndLoseTheirCarriageReturns) {
  const std::string wide(100'000, 'x');
  Strings lines;
  EXPECT_FALSE(for_each_line(write("text", "a\r\n" + wide + "\n\nlast"),
                             [&](std::string_view line) { lines.emplace_back(line); }));
  EXPECT_THAT(lines, ElementsAre("a", wide, "", "last"));
}

TEST_F(Files, ARewriteOfTheSameSizeChangesTheHash) {
  FileHashes hashes;
  EXPECT_EQ(hashes.of(write("a", "abc")), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_EQ(hashes.of(write("a", "abd")), hash_text("abd"));
  EXPECT_EQ(hashes.of(path("b")), "missing");
}

TEST_F(Files, AWatchTellsWhichWereOpened) {
  OpenWatch watch({write("read", ""), write("unread", "")});
  read_file(path("read"));
  EXPECT_TRUE(watch.was_opened(path("read")));
  EXPECT_FALSE(watch.was_opened(path("unread")));
}

}  // namespace
}  // namespace pgo
