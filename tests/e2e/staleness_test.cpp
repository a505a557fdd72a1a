// Five functions with equal shares of the counts are changed one by one, each in a way that clang is quiet about.
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

class Staleness : public OnEachLlvm {
 protected:
  void SetUp() override {
    OnEachLlvm::SetUp();
    write("CMakeLists.txt",
          "cmake_minimum_required(VERSION 3.21)\nproject(five CXX)\n"
          "add_executable(app main.cpp a.cpp b.cpp)\ntarget_compile_options(app PRIVATE -w -Werror)\n");
    write("loop.h", R"(extern volatile unsigned sink;
#define LOOP for (unsigned i = 0; i < n; ++i) { if (i & 1) sink = i; }
#define OTHER_LOOP for (unsigned i = 0; i < n; ++i) { switch (sink & 3) { case 0: sink = i; break; case 1: sink = sink + 7; break; case 2: return; } }
#define HOT __attribute__((noinline, optnone))
HOT inline void inlined(unsigned n) { LOOP }
template <int> HOT void templated(unsigned n) { LOOP }
void plain(unsigned), named(unsigned), via_static(unsigned);
)");
    write("main.cpp", R"(#include "loop.h"
volatile unsigned sink;
int main() { plain(100000); named(100000); via_static(100000); inlined(100000); templated<1>(100000); })");
    write("a.cpp", "#include \"loop.h\"\nHOT void plain(unsigned n) { LOOP }\nHOT void named(unsigned n) { LOOP }\n");
    write(
        "b.cpp",
        "#include \"loop.h\"\nHOT static void local(unsigned n) { LOOP }\nvoid via_static(unsigned n) { local(n); }\n");
  }

  void use_stored_profile(const std::string& builtin, const std::string& trainer, const std::string& changes,
                          const std::string& stages) {
    lean_recipe(builtin,
                fmt::format(R"({{"workloads": {{"train": {{"run": ["${{binary}}"]}}}}, "stages": {}}})", changes));
    const Outcome trained = run({"--until", trainer});
    ASSERT_TRUE(passes(trained));
    fs::copy_file(trained.profile(trainer), path("stored"));
    lean_recipe(builtin, fmt::format(R"({{"stages": {}}})", stages));
  }

  void use_stored_counters(const std::string& instrument) {
    use_stored_profile(
        "pgo", "train", fmt::format(R"({{"instrumented": {{"instrument": "{}"}}}})", instrument),
        R"({"instrumented": null, "train": null, "old": {"kind": "import", "files": ["stored"]}, "pgo": {"profile": "old"}})");
  }

  double stale(const std::string& stage) const { return run().stage(stage)["metrics"].number_at("stale"); }
  void rename_function() const {
    for (const char* file : {"loop.h", "main.cpp", "a.cpp"}) edit(file, "named(", "renamed(");
  }
};
RUN_ON_EACH_LLVM(Staleness);

TEST_P(Staleness, OfAnIrProfileAcrossIncrementalBuilds) {
  use_stored_counters("ir");
  EXPECT_TRUE(passes(run()));
  edit("a.cpp", "plain(unsigned n) { LOOP }", "plain(unsigned n) { OTHER_LOOP }");
  const Outcome changed = run();
  EXPECT_TRUE(passes(changed, {"stale-profile"}));
  EXPECT_NEAR(changed.stage("pgo")["metrics"].number_at("stale"), 0.2, 0.01);
  EXPECT_THAT(text_of(changed.findings()), HasSubstr("plain(unsigned int)"));

  // Only the moved file is compiled now, and the first change must still count.
  fs::rename(path("b.cpp"), path("moved.cpp"));
  edit("CMakeLists.txt", "b.cpp", "moved.cpp");
  EXPECT_NEAR(stale("pgo"), 0.4, 0.01);
  EXPECT_THAT(read_file(path("work/stages/pgo/logs/build.log")), Not(HasSubstr("a.cpp")));

  rename_function();
  EXPECT_TRUE(stops(run(), 4, "stale-profile", "60.0%"));
  edit("loop.h", "inlined(unsigned n) { LOOP }", "inlined(unsigned n) { OTHER_LOOP }");
  EXPECT_NEAR(stale("pgo"), 0.8, 0.01);
  edit("loop.h", "templated(unsigned n) { LOOP }", "templated(unsigned n) { OTHER_LOOP }");
  EXPECT_NEAR(stale("pgo"), 1.0, 0.01);

  edit("recipe.json", R"("profile": "old")", R"("profile": "old", "gates": {"max_stale": false})");
  const Outcome allowed = run();
  EXPECT_TRUE(passes(allowed));
  EXPECT_EQ(allowed.with_status("ran"), "");
}

TEST_P(Staleness, OfAFrontEndProfile) {
  use_stored_counters("frontend");
  edit("CMakeLists.txt", "-w ", "");
  EXPECT_EQ(stale("pgo"), 0);
  edit("loop.h", "templated(unsigned n) { LOOP }", "templated(unsigned n) { OTHER_LOOP }");
  rename_function();
  EXPECT_NEAR(stale("pgo"), 0.4, 0.01);
}

TEST_P(Staleness, OfABoltProfile) {
  use_stored_profile("bolt", "bolt-train", "{}",
                     R"({"bolt-train": null, "old": {"kind": "import", "for": "bolt", "files": ["stored"]},
                         "bolt": {"profile": "old", "of": "baseline", "gates": {"max_stale": 0.3}}})");
  EXPECT_EQ(stale("bolt"), 0);
  edit("a.cpp", "plain(unsigned n) { LOOP }", "plain(unsigned n) { OTHER_LOOP }");
  EXPECT_NEAR(stale("bolt"), 0.2, 0.05);
  rename_function();
  const Outcome outcome = run();
  EXPECT_TRUE(stops(outcome, 4, "stale-profile", "max_stale is 0.3"));
  EXPECT_NEAR(outcome.stage("bolt")["metrics"].number_at("stale"), 0.4, 0.05);
  write("stored", "1 tabulate 0 1 tabulate 5 0 90000\n");
  EXPECT_TRUE(stops(run(), 4, "stale-profile", "fits no function"));
}

}  // namespace
}  // namespace pgo
