// Reruns after a change to a file that a workload also writes to.
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

// Two stages run the script, so that each also sees what the other has written.
class WorkloadsFile : public DriverTest {
 protected:
  void run_twice_a_run(const std::string& script, const std::string& argument = "") const {
    write("data", "first\n");
    write_script("script", script);
    write("recipe.json", fmt::format(R"({{"version": 1, "project": {{"targets": ["app"]}},
        "workloads": {{"w": {{"shell": "\"$PGO_BINARY\" work 9; ./script {}"}}}}, "stages": {{"build": {{"kind": "build"}},
        "a": {{"kind": "test", "of": "build", "workload": "w"}}, "b": {{"kind": "test", "of": "build", "workload": "w"}}}}}})",
                                     argument));
  }

  void expect_a_rerun_only_after_an_edit() const {
    ASSERT_TRUE(passes(run()));
    EXPECT_EQ(run().with_status("ran"), "");
    write("data", "second\n");
    EXPECT_EQ(run().with_status("ran"), "a b");
    EXPECT_EQ(run().with_status("ran"), "");
  }
};

TEST_F(WorkloadsFile, ThatItRewritesCountsOnceTheUserReplacesIt) {
  run_twice_a_run("exec 3<> data; read -r line <&3; date +%N >&3");
  expect_a_rerun_only_after_an_edit();
}

TEST_F(WorkloadsFile, ThatItNamesAndRewritesCountsOnceTheUserReplacesIt) {
  run_twice_a_run("exec 3<> $1; read -r line <&3; date +%N >&3", "data");
  expect_a_rerun_only_after_an_edit();
}

TEST_F(WorkloadsFile, ThatIsEditedAfterItWasReadIsReadAgain) {
  run_twice_a_run("grep -q second data || echo second > data");
  ASSERT_TRUE(passes(run()));
  EXPECT_EQ(run().with_status("ran"), "a");
  EXPECT_EQ(run().with_status("ran"), "");
}

TEST_F(WorkloadsFile, ThatItReadsAndThenRewritesIsKnownAfterTwoRuns) {
  run_twice_a_run("cat data; date +%N > data");
  ASSERT_TRUE(passes(run()));
  expect_a_rerun_only_after_an_edit();
}

}  // namespace
}  // namespace pgo
