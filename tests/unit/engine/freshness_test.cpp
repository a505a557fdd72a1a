#include "tests/unit/engine/fake_stages.hpp"

namespace pgo {
namespace {

using Reruns = WithFakeStages;

TEST(CacheKeys, SayWhatChanged) {
  CacheKey before;
  CacheKey after;
  before.add("the flags", "-O2");
  after.add("the flags", "-O2");
  EXPECT_THAT(after.changed_since(CacheKey::from_json(before.to_json())), IsEmpty());
  before.add("old.js", "1");
  after.add("the flags", "-g");
  EXPECT_THAT(after.changed_since(before), ElementsAre("the flags", "old.js"));
}

TEST_F(Reruns, AChangeReachesAsFarAsResultsDiffer) {
  write("input", "1");
  const auto stages = [&](const std::string& own) {
    set_stages(fmt::format(R"({{"a": {{"kind": "make", {}}}, "b": {{"kind": "make", "of": "a"}},
                                "c": {{"kind": "make", "after": "a"}}}})",
                           own));
  };
  stages(R"("file": "input")");
  EXPECT_EQ(ran(), "a b c");
  EXPECT_EQ(ran(), "");
  write("input", "2");
  const RunResult changed = run();
  EXPECT_EQ(with_status(changed, Status::ran), "a b");
  EXPECT_THAT(changed.stages[0].reason, testing::EndsWith("input changed"));
  EXPECT_EQ(changed.stages[1].reason, "the result of a changed");
  stages(R"("text": "2")");
  EXPECT_EQ(ran(), "a");
  EXPECT_EQ(ran({.work_dir = {}, .redo = {"b"}}), "b");
}

TEST_F(Reruns, AFileThatAStageReadsCountsWithoutBeingDeclared) {
  write("data/hidden", "1");
  set_stages(R"({"a": {"kind": "make", "hidden": "data/hidden"}})");
  EXPECT_EQ(ran(), "a");
  write("data/unrelated", "");
  EXPECT_EQ(ran(), "");
  write("data/hidden", "2");
  EXPECT_EQ(ran(), "a");
}

TEST_F(Reruns, ADamagedOutputOrRecordIsMadeAgain) {
  set_stages(R"({"a": {"kind": "make", "text": "1"}, "b": {"kind": "make", "of": "a"}})");
  run();
  write("work/stages/a/made", "tampered with");
  EXPECT_EQ(ran(), "a");
  write("work/stages/b/record.json", "{");
  EXPECT_EQ(ran(), "b");
}

TEST_F(Reruns, AGateJudgesAKeptResultAndOnlyAMeasurementIsRepeated) {
  for (const bool timed : {false, true}) {
    const auto stages = [&](const char* rejects) {
      set_stages(fmt::format(R"({{"a": {{"kind": "make", "text": "slow{0}", "timed": {0}, "rejects": {1}}}}})", timed,
                             rejects));
    };
    stages("null");
    EXPECT_EQ(ran(), "a");
    stages("\"slow\"");
    const RunResult rejected = run();
    EXPECT_FALSE(rejected.ok());
    EXPECT_EQ(rejected.stages[0].reason, timed ? "it failed a gate last time" : "");
    stages("null");
    EXPECT_EQ(ran(), "");
  }
}

}  // namespace
}  // namespace pgo
