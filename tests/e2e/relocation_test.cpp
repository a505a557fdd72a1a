// Profiles name static functions by their files' paths, which differ between checkouts and build directories.
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

class Relocation : public OnEachLlvm {
 protected:
  // By the profile that the pgo stage really compiled with.
  uint64_t calls_in_build(const Outcome& outcome, const std::string& work, const std::string& function) const {
    return calls(path(work) / "stages/pgo/profile" / outcome.profile("train").filename(), function);
  }
};
RUN_ON_EACH_LLVM(Relocation);

TEST_P(Relocation, AnIndirectCallToAnotherFilesPrivateFunctionIsPromotedInAnyCheckout) {
  for (const char* checkout : {"first", "second place"}) {
    fs::copy(fs::path(SOURCE_ROOT) / "tests/projects/dispatch", path(checkout));
    lean_recipe("pgo", R"({"project": {"source": "${SOURCE}"}})");
    remove_tree(path("work"));
    const Outcome outcome =
        run({"--set", fmt::format("SOURCE={}", path(checkout).string()), "--reuse-profiles", "store"});
    ASSERT_TRUE(passes(outcome));
    EXPECT_EQ(outcome.stage("train")["metrics"]["reused"].boolean(), checkout != std::string("first"));
    // The promoted call compares its target with Square's function.
    EXPECT_THAT(shell("llvm-objdump -d --disassemble-symbols=main " + outcome.binary("pgo").string()),
                HasSubstr("6Square"));
  }
}

TEST_P(Relocation, GeneratedSourcesAndNamesakesKeepTheirOwnCounts) {
  const auto source = [](const std::string& name) {
    return fmt::format(
        "__attribute__((noinline)) static unsigned step(unsigned n) {{ return n * 3; }}\n"
        "unsigned {}(unsigned n) {{ unsigned s = 0; while (n--) s += step(n); return s; }}\n",
        name);
  };
  write("one/a/util.c", source("a"));
  write("one/util.c", source("b"));
  write("one/util.in", source("c"));
  write("one/main.c",
        "unsigned a(unsigned), b(unsigned), c(unsigned);\nint main(void) { return a(10000) + b(20000) + c(30000) == 1; "
        "}\n");
  write("one/CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)\nproject(p C)\nconfigure_file(util.in util.c)\n"
        "add_library(made OBJECT ${CMAKE_BINARY_DIR}/util.c)\nadd_executable(app main.c a/util.c "
        "${CMAKE_SOURCE_DIR}/util.c "
        "$<TARGET_OBJECTS:made>)\n");
  fs::copy(path("one"), path("two"), fs::copy_options::recursive);
  lean_recipe("pgo", R"({"project": {"source": "${SOURCE}"}})");
  for (const std::string checkout : {"one", "two"}) {
    const std::string work = "work-" + checkout;
    const Outcome outcome = driver({"run", "recipe.json", "--json", "--work-dir", work, "--llvm", toolchain_, "--set",
                                    "SOURCE=" + path(checkout).string(), "--reuse-profiles", "store"});
    ASSERT_TRUE(passes(outcome));
    EXPECT_EQ(outcome.stage("pgo")["metrics"].number_at("stale"), 0);
    EXPECT_EQ(calls_in_build(outcome, work, path(checkout + "/a/util.c;step")), 10000);
    EXPECT_EQ(calls_in_build(outcome, work, path(checkout + "/util.c;step")), 20000);
    EXPECT_EQ(calls_in_build(outcome, work, "./util.c;step"), 30000);
    EXPECT_EQ(outcome.stage("pgo")["metrics"]["front_end"]["reused"].count(), checkout == "one" ? 4 : 0);
  }
  // A plain build names the generated file by its whole path.
  ASSERT_EQ(driver({"export", "recipe.json", "--work-dir", "work-two", "--set", "SOURCE=" + path("two").string(), "-o",
                    "two/pgo"})
                .status,
            0);
  EXPECT_THAT(read_file(path("two/pgo/data/clang-" + toolchain_ + "/counters.proftext")),
              testing::AllOf(HasSubstr("\n@BUILD@/util.c;step\n"), HasSubstr("\n@ROOT@/util.c;step\n")));
}

}  // namespace
}  // namespace pgo
