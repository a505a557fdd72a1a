#include "driver/util/overwrite_watch.hpp"

#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

using Overwrites = InDirectory;

TEST_F(Overwrites, AreToldFromNewFilesOfTheSameName) {
  OverwriteWatch watch;
  watch.watch(path());
  append_file(path("counts"), "first");
  fs::remove(path("counts"));
  append_file(path("counts"), "second");
  watch.look();
  EXPECT_FALSE(watch.saw_one());
  append_file(path("counts"), "third");
  watch.look();
  EXPECT_TRUE(watch.saw_one());
}

}  // namespace
}  // namespace pgo
