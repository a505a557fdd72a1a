#include "driver/compiler/link_budget.hpp"

#include "driver/util/machine.hpp"
#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

using LinkBudget = InDirectory;

TEST_F(LinkBudget, MemoryGrowsWithTheInputsAndWithLto) {
  fs::resize_file(write("large.a", ""), 300 * mebibyte);
  const std::string inputs = "@" + write("inputs.rsp", path("large.a").string()).string();
  EXPECT_EQ(gibibytes_to_link({"cc", inputs}), 1);
  EXPECT_EQ(gibibytes_to_link({"cc", "-flto=thin", inputs, path("large.a")}), 3);
}

TEST_F(LinkBudget, OnlyALargeThinLtoLinkRunsAlone) {
  fs::resize_file(write("large.a", ""), 300 * mebibyte);
  EXPECT_TRUE(links_alone({"cc", "-flto=thin", path("large.a")}));
  EXPECT_FALSE(links_alone({"cc", path("large.a")}));
  EXPECT_FALSE(links_alone({"cc", "-flto=thin", write("small.a", "")}));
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
