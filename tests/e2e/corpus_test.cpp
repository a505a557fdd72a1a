// A workload of many files.
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

class Corpus : public DriverTest, public testing::WithParamInterface<std::string> {
 protected:
  // Each of 60 files holds a number of steps. One is odd, and so reaches code of its own.
  void SetUp() override {
    DriverTest::SetUp();
    write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.21)\nproject(app C)\nadd_executable(app app.c)\n");
    write("app.c", R"(#include <stdio.h>
      static volatile unsigned sum;
      __attribute__((noinline)) void odd(void) { sum += 3; }
      int main(int argc, char** argv) {
        unsigned steps = 0;
        if (argc < 2 || fscanf(fopen(argv[1], "r"), "%u", &steps) != 1) return 1;
        for (unsigned i = 0; i < steps; ++i) sum += i;
        if (steps % 2 == 1) odd();
        return 0;
      })");
    for (int i = 10; i < 70; ++i) write(fmt::format("corpus/{}", i), std::to_string((i * i * 20) + (i == 43 ? 1 : 0)));
    recipe("pgo-bolt", Json::object({{"toolchain", GetParam()}}).dump());
    Json changed = load_json(path("recipe.json"));
    changed.set("workloads", json(R"({"train": {"each": "corpus", "run": ["${binary}", "${each}"]}, "test": null})"));
    write("recipe.json", changed.dump());
  }

  static Strings names_of(const Json& cases) {
    Strings names;
    for (const auto& each : cases.items()) names.push_back(each.text_at("name"));
    return names;
  }
};
INSTANTIATE_TEST_SUITE_P(Compiler, Corpus, testing::Values("22", "gcc"), [](const auto& each) { return each.param; });

TEST_P(Corpus, SomeFilesAreHeldBackForTheBenchmark) {
  const Outcome outcome = run({"--until", "benchmark"});
  const Strings trained = names_of(outcome.stage("train")["metrics"]["cases"]);
  const Strings timed = outcome.stage("benchmark")["metrics"]["pgo"]["cases"].keys();
  EXPECT_EQ(trained.size(), 48) << outcome.err;
  EXPECT_EQ(timed.size(), 12);
  EXPECT_THAT(trained, Not(Contains(testing::AnyOfArray(timed))));
  EXPECT_THAT(codes_of(outcome.findings()), Not(Contains("benchmark-on-training")));
}

TEST_P(Corpus, TwoCommandsOnOneFileAreTwoCasesAndTheirSetUpStays) {
  Json changed = load_json(path("recipe.json"));
  changed.member("workloads").set("train", json(R"([{"name": "set up", "shell": "\"$PGO_BINARY\" corpus/10"},
      {"each": "corpus/[12]?", "run": ["${binary}", "${each}"]}, {"each": "corpus/[12]?", "run": ["${binary}", "${each}", "again"]}])"));
  write("recipe.json", changed.dump());
  const Outcome outcome = run({"--until", "benchmark"});
  EXPECT_THAT(outcome.stage("benchmark")["metrics"]["pgo"]["cases"].keys(),
              AllOf(testing::SizeIs(9), Contains("set up")))
      << outcome.err;
}

TEST_P(Corpus, WeightsDoNotHideThatNothingRan) {
  shell("for file in corpus/*; do echo 0 > $file; done; rm corpus/[2-6]?");
  EXPECT_TRUE(stops(run(), 4, "thin-profile"));
}

TEST_P(Corpus, FilesWeighAlikeAndAFewTrainBolt) {
  const Outcome outcome = run({"--until", "bolt-train"});
  Strings telling;
  for (const auto& each : outcome.stage("train")["metrics"]["cases"].items()) {
    EXPECT_NEAR(each.number_at("share"), 1.0 / 48, 0.001);
    if (each["adds_code"].boolean()) telling.push_back(each.text_at("name"));
  }
  EXPECT_THAT(telling, ElementsAre("corpus/10", "corpus/43")) << outcome.err;
  EXPECT_THAT(names_of(outcome.stage("bolt-train")["metrics"]["cases"]),
              AllOf(Contains("corpus/43"), testing::SizeIs(9)));
}

}  // namespace
}  // namespace pgo
