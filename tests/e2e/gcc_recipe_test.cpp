// The GCC recipe, unchanged, on the stand-in in tests/projects/gcc-source.
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

using GccRecipe = DriverTest;

TEST_F(GccRecipe, InstallsACompilerWithOrdinaryRuntimes) {
  const fs::path root = SOURCE_ROOT;
  const Outcome outcome = driver(
      {"run", root / "recipes/gcc-bolt-pgo.json", "--json", "--work-dir", "work", "--set", "BENCHMARK_SECONDS=1"},
      {{"GCC_SOURCE", root / "tests/projects/gcc-source"}});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(outcome.with_status("ran"),
            "baseline instrumented train pgo bolt-train bolt benchmark install installed-test");
  EXPECT_THAT(read_file(path("work/commands.sh")), testing::ContainsRegex("compile.sh [^\n]*gcc/main.c"));
  EXPECT_THAT(read_file(path("work/stages/pgo/logs/build.log")), HasSubstr("libgcc/crtstuff.c"));
  EXPECT_THAT(shell("readelf -p .comment -S $(find work/stages/pgo/build -name libgcc.a)"),
              AllOf(HasSubstr("GCC:"), Not(HasSubstr("llvm"))));
  EXPECT_TRUE(is_bolted(outcome.binary("bolt", "cc1plus")));
}

TEST_F(GccRecipe, WithoutTheSourceItSaysHowToGetIt) {
  const Outcome outcome = driver({"run", fs::path(SOURCE_ROOT) / "recipes/gcc-bolt-pgo.json", "--json"});
  EXPECT_TRUE(stops(outcome, 2, "missing-input", "scripts/prepare-gcc-source"));
}

}  // namespace
}  // namespace pgo
