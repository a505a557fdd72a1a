#include "driver/compiler/link_flags.hpp"
#include "driver/util/machine.hpp"
#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

using LinkBudget = InDirectory;

TEST_F(LinkBudget, MemoryGrowsWithTheInputsAndWithLto) {
  fs::resize_file(write("large.a", ""), 300 * mebibyte);
  const std::string inputs = "@" + write("inputs.rsp", path("large.a").string()).string();
  EXPECT_EQ(needs_of_link({"cc", inputs}).gibibytes, 1);
  EXPECT_EQ(needs_of_link({"cc", "-flto=thin", inputs, path("large.a")}).gibibytes, 3);
}

TEST_F(LinkBudget, OnlyALargeThinLtoLinkRunsAlone) {
  fs::resize_file(write("large.a", ""), 300 * mebibyte);
  EXPECT_TRUE(needs_of_link({"cc", "-flto=thin", path("large.a")}).is_alone);
  EXPECT_FALSE(needs_of_link({"cc", path("large.a")}).is_alone);
  EXPECT_FALSE(needs_of_link({"cc", "-flto=thin", write("small.a", "")}).is_alone);
}

TEST_F(LinkBudget, ThreadsAreLimitedUnlessTheProjectHasSetThem) {
  const auto limited = [](Strings command) {
    limit_lto_threads(command, 3);
    return join(command, " ");
  };
  EXPECT_EQ(limited({"-flto=thin", "-fuse-ld=lld"}), "-flto=thin -fuse-ld=lld -Wl,--thinlto-jobs=3");
  EXPECT_EQ(limited({"-flto=thin", "-fuse-ld=lld", "-flto-jobs=1"}), "-flto=thin -fuse-ld=lld -flto-jobs=1");
  EXPECT_EQ(limited({"-flto=auto"}), "-flto=3");
}

}  // namespace
}  // namespace pgo
