#include "driver/build_system/header_search.hpp"

#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

class NewHeaders : public InDirectory {
 protected:
  HeaderSearch search() const {
    write("first/other.h", "");
    return {{path("first"), path("second")}, {write("second/lib/tag.h", "")}, {"optional.h"}};
  }
};

TEST_F(NewHeaders, OneThatMayShadowAHeaderInUseIsFound) {
  const HeaderSearch before = search();
  write("first/unrelated.h", "");
  EXPECT_THAT(before.find_new(), IsEmpty());
  write("first/lib/tag.h", "");
  EXPECT_THAT(before.find_new(), testing::Contains(path("first/lib/tag.h").string()));
}

TEST_F(NewHeaders, OneThatWasAskedForIsFoundInALaterRun) {
  search().save(path("stage/build"));
  write("second/optional.h", "");
  EXPECT_THAT(HeaderSearch::load(path("stage/build")).find_new(), ElementsAre(path("second/optional.h").string()));
}

TEST_F(NewHeaders, OneThatWasMovedInWithItsDirectoryHasArrivedAndAnOldOneHasNot) {
  write("elsewhere/lib/tag.h", "");
  write("first/other.h", "");
  write("second/lib/tag.h", "");
  const int64_t time = change_time(write("clock", ""));
  // The clock of the file system ticks slowly.
  while (change_time(write("clock", "")) == time) continue;
  write("second/lib/unrelated.h", "");
  fs::rename(path("elsewhere/lib"), path("first/lib"));
  const HeaderSearch later({path("first"), path("second")}, {path("second/lib/tag.h")}, {});
  EXPECT_THAT(later.arrived_since(time), ElementsAre(path("first/lib/tag.h").string()));
}

}  // namespace
}  // namespace pgo
