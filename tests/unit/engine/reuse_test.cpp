#include "tests/unit/engine/fake_stages.hpp"

namespace pgo {
namespace {

class StoredProfiles : public WithFakeStages {
 protected:
  // In a fresh work directory.
  RunResult night() {
    return run({.work_dir = path(fmt::format("work-{}", ++nights_)), .profile_store = path("store")});
  }
  std::string ran_at_night() { return with_status(night(), Status::ran); }
  std::string made_by(const std::string& stage) const {
    return read_file(path(fmt::format("work-{}/stages/{}/made", nights_, stage)));
  }

  int nights_ = 0;
};

TEST_F(StoredProfiles, OnlyWhatMadeTheProfileIsLeftOut) {
  set_stages(R"({"plain": {"kind": "make"}, "gate": {"kind": "check", "of": "plain"}, "fetch": {"kind": "write"},
                 "lone": {"kind": "make"}, "counting": {"kind": "make"},
                 "train": {"kind": "learn", "of": "counting", "after": ["gate", "fetch", "lone"]},
                 "final": {"kind": "make", "profile": "train"}})");
  night();
  const RunResult second = night();
  EXPECT_EQ(with_status(second, Status::skipped), "counting");
  EXPECT_EQ(with_status(second, Status::ran), "plain gate fetch lone final");
}

TEST_F(StoredProfiles, ATrainedBuildStaysIfAnotherStageReadsOrAwaitsIt) {
  for (const char* use : {R"("of": "counting")", R"("after": "counting")"}) {
    set_stages(fmt::format(R"({{"counting": {{"kind": "make"}}, "train": {{"kind": "learn", "of": "counting"}},
                                "other": {{"kind": "check", {}}}}})",
                           use));
    night();
    EXPECT_EQ(ran_at_night(), "counting other");
  }
}

TEST_F(StoredProfiles, AChangeToAnythingThatWentIntoTheProfileIsAMiss) {
  write("imported", "1");
  set_stages(R"({"first": {"kind": "make", "file": "imported"}, "counting": {"kind": "make", "of": "first"},
                 "train": {"kind": "learn", "of": "counting"}, "final": {"kind": "make", "profile": "train"}})");
  night();
  EXPECT_EQ(ran_at_night(), "final");
  write("imported", "2");
  EXPECT_EQ(ran_at_night(), "first counting train final");
  EXPECT_EQ(made_by("final"), "2");
}

TEST_F(StoredProfiles, InputThatACommandWritesIsComparedOnceItIsThere) {
  write("upstream", "1");
  set_stages(R"({"counting": {"kind": "make"}, "fetch": {"kind": "write", "hidden": "upstream", "copy_to": "corpus"},
                 "train": {"kind": "learn", "of": "counting", "file": "corpus", "after": "fetch"},
                 "final": {"kind": "make", "profile": "train"}})");
  night();
  fs::remove(path("corpus"));
  EXPECT_EQ(ran_at_night(), "fetch final");
  write("upstream", "2");
  EXPECT_EQ(ran_at_night(), "counting fetch train final");
  EXPECT_EQ(made_by("final"), "2");
}

TEST_F(StoredProfiles, AStaleOneIsTrainedAgainInTheSameRun) {
  const auto stages = [&](const char* rejects) {
    set_stages(fmt::format(
        R"({{"counting": {{"kind": "make", "hidden": "source"}}, "train": {{"kind": "learn", "of": "counting"}},
                                "final": {{"kind": "make", "profile": "train", "rejects": {}}}}})",
        rejects));
  };
  write("source", "old");
  stages("null");
  night();
  write("source", "new");
  stages("\"old\"");
  const RunResult result = night();
  EXPECT_TRUE(result.ok());
  EXPECT_EQ(made_by("final"), "new");
  EXPECT_EQ(ran_at_night(), "final");
}

}  // namespace
}  // namespace pgo
