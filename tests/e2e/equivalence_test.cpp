// After any sequence of edits, a kept work directory, a run from both caches and a clean run must agree.
#include <random>

#include "tests/support/driver_test.hpp"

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

}  // namespace
}  // namespace pgo
