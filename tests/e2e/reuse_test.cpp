// --reuse-profiles, as a nightly uses it: a new checkout and a new work directory each time.
#include "driver/util/shell.hpp"
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

class Nightly : public DriverTest {
 protected:
  std::string checkout() {
    const std::string name = fmt::format("night {}", ++nights_);
    shell(fmt::format("mkdir '{0}' && cp *.* '{0}'", name));
    return name;
  }
  Strings arguments(const std::string& directory) const {
    return {"run",      directory + "/recipe.json", "--json", "--work-dir", directory + "/work", "--llvm",
            toolchain_, "--reuse-profiles",         "store"};
  }
  Outcome night() { return driver(arguments(checkout())); }

  int nights_ = 0;
};

TEST_F(Nightly, SkipsTrainingAfterASmallChangeAndRetrainsAfterALargeOne) {
  lean_recipe("pgo-bolt");
  const Outcome first = night();
  ASSERT_TRUE(passes(first));
  EXPECT_EQ(first.with_status("ran"), "instrumented train pgo bolt-train bolt");

  edit("app.c", "return 2;", "return 22;");
  const Outcome small = night();
  ASSERT_TRUE(passes(small));
  EXPECT_EQ(small.with_status("ran"), "pgo bolt");
  EXPECT_EQ(small.with_status("skipped"), "instrumented");
  EXPECT_THAT(small.err, HasSubstr("train: reused the stored profile"));
  EXPECT_EQ(read_file(small.profile("train")), read_file(first.profile("train")));
  EXPECT_EQ(driver(arguments("night 2")).with_status("ran"), "");

  for (const char* file : {"work.c", "sample.h"}) edit(file, "counted", "tallied");
  edit("work.c", "if (n % 7 == 0)", "if (n % 5 == 0) return counted_twice(n);\n  if (n % 7 == 0)");
  edit("work.c", "counted_twice", "tallied");
  const Outcome large = night();
  ASSERT_TRUE(passes(large));
  EXPECT_EQ(large.with_status("ran"), "instrumented train pgo bolt-train bolt");
  EXPECT_THAT(large.err, HasSubstr("train: training again, as the stored profile is stale"));
  EXPECT_EQ(night().with_status("ran"), "pgo bolt");
}

TEST_F(Nightly, OtherTrainingInputOrADamagedEntryIsAMiss) {
  write("amount.txt", "50000");
  lean_recipe("pgo", R"({"workloads": {"train": {"run": ["${binary}", "stdin", "0"], "stdin": "amount.txt"}}})");
  ASSERT_TRUE(passes(night()));
  write("amount.txt", "60000");
  EXPECT_EQ(calls(night().profile("train")), 60000);
  for (const auto& entry : files_below(path("store"))) fs::resize_file(entry, fs::file_size(entry) / 2);
  const Outcome damaged = night();
  EXPECT_TRUE(passes(damaged));
  EXPECT_EQ(damaged.with_status("ran"), "instrumented train pgo");
  EXPECT_EQ(night().with_status("ran"), "pgo");
}

TEST_F(Nightly, OtherBuildSettingsOrAnotherGeneratorOfTheInputAreAMiss) {
  const auto night_with = [&](const std::string& amount, const std::string& project = "") {
    lean_recipe("pgo", fmt::format(R"({{"project": {{"caches": ["cache.cmake"], {}}},
      "workloads": {{"train": {{"shell": "\"$PGO_BINARY\" stdin 0 < amount"}}}},
      "stages": {{"make": {{"kind": "command", "shell": "echo {} > amount"}}, "train": {{"after": "make"}}, "pgo": null}}}})",
                                   project, amount));
    return night().stage("train")["status"].text();
  };
  write("cache.cmake", "");
  EXPECT_EQ(night_with("50000"), "ran");
  EXPECT_EQ(night_with("50000"), "cached");
  EXPECT_EQ(night_with("60000"), "ran");
  write("cache.cmake", "set(FEATURE ON CACHE BOOL \"\")");
  EXPECT_EQ(night_with("60000"), "ran");
  EXPECT_EQ(night_with("60000", R"("optimize": ["app"])"), "ran");
}

TEST_F(Nightly, TwoRunsShareAStore) {
  lean_recipe("cspgo-bolt", R"({"stages": {"bolt-train": null, "bolt": null}})");
  const auto line = [&] { return shell_quote(driver_program().string()) + " " + shell_join(arguments(checkout())); };
  shell(fmt::format("{} & other=$!; {}; wait $other", line(), line()));
  EXPECT_THAT(files_below(path("store")), testing::SizeIs(2));
  // The two entries may be of different runs, and a second-round profile serves only with its own first.
  EXPECT_THAT(night().with_status("skipped"), testing::StartsWith("instrumented"));
  EXPECT_EQ(night().with_status("skipped"), "instrumented cs-instrumented");
}

TEST_F(Nightly, AWorkloadMayHaveAnyName) {
  lean_recipe(
      "pgo",
      R"({"workloads": {"a: b": {"run": ["${binary}", "work", "50000"]}}, "stages": {"train": {"workload": "a: b"}}})");
  EXPECT_TRUE(passes(night()));
}

// tests/stored holds what the first release wrote. It must open in every later one.
TEST_F(Nightly, AStoreOfFormat1IsRead) {
  toolchain_ = "19";
  lean_recipe("pgo");
  fs::copy(fs::path(SOURCE_ROOT) / "tests/stored/store-1", path("store"), fs::copy_options::recursive);
  const Outcome outcome = night();
  EXPECT_EQ(outcome.with_status("ran"), "pgo") << outcome.err;
}

}  // namespace
}  // namespace pgo
