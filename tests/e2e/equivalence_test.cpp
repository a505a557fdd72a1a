// After any sequence of edits, a kept work directory, a run from both caches and a clean run must agree.
#include <random>

#include "tests/support/any_build.hpp"

namespace pgo {
namespace {

constexpr int steps_per_seed = 4;

class Equivalence : public DriverTest, public testing::WithParamInterface<unsigned> {
 protected:
  struct Edit {
    const char* name;
    std::function<void()> apply;
  };

  void SetUp() override {
    DriverTest::SetUp();
    // The values end up in data, so an edit changes the program and leaves its control flow, and thus a stored
    // profile, exactly right.
    write("main.c", R"(#include <stdio.h>
#include "generated.h"
#include "tag.h"
unsigned work(unsigned);
const char* volatile tags = "source1 " HEADER " " OPTION " " VERSION " " FLAG;
int main(void) { unsigned n = 0; return scanf("%u", &n) != 1 || printf("%u %s\n", work(n), tags) < 0; }
)");
    write("second/tag.h", "#define HEADER \"header1\"\n");
    write("VERSION", "version1");
    write("generated.h.in", "#define OPTION \"@OPTION@\"\n#define VERSION \"@version@\"\n");
    write("data.txt", "pass");
    write("check.c", "int main(void) { return 0; }\n");
    write("input.txt", "20000");
    write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.21)
project(app C)
set(OPTION option1 CACHE STRING "")
file(READ VERSION version)
configure_file(generated.h.in generated.h)
add_executable(app main.c work.c)
target_include_directories(app PRIVATE first second ${CMAKE_BINARY_DIR})
add_executable(check check.c)
enable_testing()
add_test(NAME check COMMAND check)
add_test(NAME data COMMAND grep -q pass ${CMAKE_SOURCE_DIR}/data.txt)
add_test(NAME app COMMAND sh -c "echo 1 | $<TARGET_FILE:app>")
install(TARGETS app)
)");
    write("recipe.json",
          R"({"version": 1, "extends": "pgo", "project": {"targets": ["app"], "flags": ["-DFLAG=\"flag1\""]},
      "workloads": {"train": {"run": ["${binary}"], "stdin": "input.txt"}, "tests": {"ctest": {}}},
      "stages": {"baseline": null, "benchmark": null, "check": {"kind": "test", "of": "pgo", "workload": "tests"}}})");
  }

  // Half of the edits leave the file with an old time, as unpacking an archive does.
  void change(const fs::path& file, const std::string& from, const std::string& to) {
    edit(file, from, to);
    if (random_() % 2 == 0) fs::last_write_time(path(file), fs::file_time_type::clock::now() - std::chrono::hours(9));
  }

  void toggle(const fs::path& file, const std::string& one, const std::string& other) {
    if (contains(read_file(path(file)), one))
      change(file, one, other);
    else
      change(file, other, one);
  }

  std::vector<Edit> edits() {
    return {
        {"source", [&] { change("main.c", "source", "sourcex"); }},
        {"header", [&] { change("second/tag.h", "header", "headerx"); }},
        {"shadow",
         [&] { fs::remove(path("first/tag.h")) || !write("first/tag.h", "#define HEADER \"shadow\"").empty(); }},
        {"default", [&] { change("CMakeLists.txt", "OPTION option", "OPTION optionx"); }},
        {"file that CMake reads", [&] { change("VERSION", "version", "versionx"); }},
        {"test data", [&] { toggle("data.txt", "pass", "fail"); }},
        {"test program", [&] { toggle("check.c", "return 0", "return 1"); }},
        {"training input", [&] { toggle("input.txt", "20000", "310000"); }},
        {"recipe's flags", [&] { change("recipe.json", "\\\"flag", "\\\"flagx"); }},
    };
  }

  // The verdict, and the code and data of the optimized program.
  std::string result_in(const std::string& work, const Strings& more = {}) const {
    Strings arguments{"run", "recipe.json", "--json", "--work-dir", work, "--llvm", toolchain_};
    append(arguments, more);
    const Outcome outcome = driver(arguments);
    const fs::path program = outcome.binary(outcome.status == 0 ? "install" : "pgo");
    return fmt::format(
        "{} {} {}", outcome.status, join(codes_of(outcome.findings()), ","),
        shell(fmt::format("llvm-objdump -s -j .text -j .rodata '{}' | tail -n +3 | sha256sum", program.string())));
  }

  std::mt19937 random_{GetParam()};
};

TEST_P(Equivalence, AKeptDirectoryBothCachesAndACleanRunAgree) {
  const Strings caches{"--reuse-profiles", ".cache", "--front-end-cache", ".cache"};
  ASSERT_EQ(result_in("kept"), result_in("cached", caches));
  const std::vector<Edit> all = edits();
  std::string history;
  for (int step = 0; step < steps_per_seed; ++step) {
    for (size_t count = 1 + (random_() % 2); count > 0; --count) {
      const Edit& chosen = all[random_() % all.size()];
      chosen.apply();
      history += fmt::format("{}; ", chosen.name);
    }
    for (const char* work : {"clean", "cached"}) remove_tree(path(work) / "stages");
    remove_tree(path("clean/shared/front-end"));
    const std::string clean = result_in("clean");
    ASSERT_EQ(result_in("kept"), clean) << history;
    ASSERT_EQ(result_in("cached", caches), clean) << history;
  }
}

INSTANTIATE_TEST_SUITE_P(Seed, Equivalence, testing::Values(1, 2, 3), testing::PrintToStringParamName());

class EquivalenceOnEachPair : public AnyBuild,
                              public testing::WithParamInterface<std::tuple<std::string, std::string>> {
 protected:
  // Each edit comes alone, so that no other's rebuild can hide a miss.
  void expect_in_install(const std::string& text) const {
    ASSERT_TRUE(passes(run())) << text;
    EXPECT_THAT(installed_output(), HasSubstr(text));
  }

  std::string code_in(const std::string& work) const {
    return shell(fmt::format("llvm-objdump -s -j .text -j .rodata {}/install/bin/app | tail -n +3", work));
  }
};

INSTANTIATE_TEST_SUITE_P(BuildSystems, EquivalenceOnEachPair,
                         testing::Combine(testing::ValuesIn(all_build_systems()), testing::Values("clang", "gcc")),
                         [](const auto& each) { return std::get<0>(each.param) + "_" + std::get<1>(each.param); });

TEST_P(EquivalenceOnEachPair, EveryKindOfEditReachesTheInstallAsInACleanRun) {
  write_project(std::get<0>(GetParam()), std::get<1>(GetParam()));
  // The generator fails halfway, or waits for the test, while one of these files exists.
  append_file(path("project/generate.sh"),
              fmt::format("[ ! -e {0}/trouble ] || exit 1\nwhile [ -e {0}/work/stages/instrumented/pause ]; do "
                          "touch paused; sleep 0.1; done\necho '#define WHOLE'\n",
                          path().string()));
  append_file(path("project/main.c"), "#ifndef WHOLE\n#error half a file\n#endif\n");
  git("init -q && git -C project add .");
  git("commit -qm first");
  git("tag version1");
  expect_in_install("source1 header1 sdk1 option1 hidden1 version1 part1");
  EXPECT_EQ(run().with_status("ran"), "");

  git("commit -q --allow-empty -m second");
  git("tag version2");
  expect_in_install("version2");
  edit("project/sub/work.c", "part1", "part2");
  fs::last_write_time(path("project/sub/work.c"), fs::file_time_type::clock::now() - std::chrono::hours(9));
  expect_in_install("part2");
  edit("sdk/sdk.h", "sdk1", "sdk2");
  expect_in_install("sdk2");
  edit("recipe.json", "option1", "option2");
  expect_in_install("option2");
  edit("project/data/words.txt", "words1", "words2");
  expect_in_install("words2");
  write("project/data/more.txt", "more1");
  expect_in_install("more1");
  write("project/first/tag.h", "#define HEADER \"shadow\"\n");
  expect_in_install("shadow");

  edit("project/.settings/hidden", "hidden1", "hidden2");
  write("trouble", "");
  EXPECT_TRUE(stops(run(), 1, "build-failed"));
  fs::remove(path("trouble"));
  expect_in_install("hidden2");

  edit("project/.settings/hidden", "hidden2", "hidden3");
  write("work/stages/instrumented/pause", "");
  write_script("meanwhile",
               "until [ -e work/stages/instrumented/build/paused ]; do sleep 0.05; done\n"
               "sed -i s/hidden3/hidden4/ project/.settings/hidden; rm work/stages/instrumented/pause");
  execute(concatenated({{"sh", "-c", "./meanwhile & \"$@\"; wait", "sh", driver_program()}, run_arguments()}));
  expect_in_install("hidden4");

  ASSERT_TRUE(passes(driver({"run", "recipe.json", "--json", "--work-dir", "anew", "--llvm", toolchain_})));
  EXPECT_EQ(installed_output(), installed_output("anew"));
  EXPECT_EQ(code_in("work"), code_in("anew"));
}

}  // namespace
}  // namespace pgo
