#include "driver/compiler/link_flags.hpp"
#include "driver/tools/log_excerpt.hpp"
#include "driver/tools/toolchain.hpp"
#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

TEST(LinkFlags, OnlyTheHarmfulOnesAreDropped) {
  Strings arguments{"clang", "-s", "-shared", "-Wl,-z,now,--strip-all", "-Xlinker", "-x", "-Wl,--build-id=none",
                    "-x",    "c"};
  EXPECT_THAT(drop_harmful_link_flags(arguments, {.symbols = true}), ElementsAre("-s", "-Wl,--strip-all", "-Wl,-x"));
  EXPECT_THAT(arguments, ElementsAre("clang", "-shared", "-Wl,-z,now", "-Wl,--build-id=none", "-x", "c"));
}

using Logs = InDirectory;

TEST_F(Logs, TheExcerptHasTheCauseThatGnuLdNames) {
  const std::string failure = "/usr/bin/ld: b.o:b.c:1: multiple definition of `size'\ncollect2: error: ld returned 1";
  EXPECT_EQ(log_excerpt(write("log", "cc a.o b.o\n" + failure)), failure);
}

TEST_F(Logs, TheExcerptStartsAtTheFirstError) {
  std::string noise;
  for (int i = 0; i < 100; ++i) noise += fmt::format("[{}/200] Building\n", i);
  EXPECT_EQ(log_excerpt(write("log", noise + "a.c:1: error: oops\n  ^\n" + noise)), "a.c:1: error: oops\n  ^");
  EXPECT_THAT(log_excerpt(write("log", noise + "last words\n")),
              AllOf(testing::EndsWith("last words"), Not(HasSubstr("[3/200]"))));
}

TEST(Versions, AreFoundInEachToolsOwnWords) {
  EXPECT_EQ(version_in("Debian LLD 19.1.7 (compatible with GNU linkers)"), "19.1.7");
  EXPECT_EQ(version_in("LLVM (http://llvm.org/):\n  LLVM version 23.0.0git"), "23.0.0");
  EXPECT_LT(version_numbers("3.9"), version_numbers("3.21"));
}

}  // namespace
}  // namespace pgo
