// The program prints a score that depends on how it was built, so that no test depends on a clock.
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

constexpr const char* scored_program = R"(
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>
int main(int argc, char** argv) {
  char* volatile block = malloc(16 << 20);
  memset(block, 1, 16 << 20);
  const int has_glibc_malloc = malloc_usable_size(malloc(1)) == 24;
  const int is_static = getauxval(AT_BASE) == 0;
  volatile long sum = 0;
  for (int i = 0; i < 50000; ++i) sum += i % 7;
  if (argc > 1 && !strcmp(argv[1], "linger")) usleep(500000);
  if (argc > 1 && !strcmp(argv[1], "fussy")) printf("static: %d\n", is_static);
  printf("score %d\n", 100 + (has_glibc_malloc ? 0 : 50) + (is_static ? 20 : 0));
  return 0;
})";

class Tune : public DriverTest {
 protected:
  void SetUp() override {
    DriverTest::SetUp();
    write("app.c", scored_program);
    write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.21)\nproject(scored C)\nadd_executable(app app.c)\n");
  }

  void tuned_recipe(const std::string& keys, const std::string& argument = "plain") const {
    Json changes = json(R"sh({"stages": {"tune": {"score": {"pattern": "score (\\d+)"}},
        "benchmark": {"score": {"pattern": "score (\\d+)"}}, "install": {"of": "tune"}}})sh");
    changes.member("stages").member("tune").set_all(json(keys));
    changes.member("workloads").member("train").set("run", Strings{"${binary}", argument});
    recipe("tuned", changes.dump());
  }

  static Strings levers_of(const Outcome& outcome) { return outcome.stage("tune")["metrics"]["levers"].texts(); }
  std::string installed_says() const { return shell("env -i work/install/bin/app"); }
};

TEST_F(Tune, InstallsTheWinnersTogether) {
  tuned_recipe(R"({"allow": ["allocator", "static"], "try": ["jemalloc", "static", "full-lto"]})");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_THAT(levers_of(outcome), ElementsAre("jemalloc", "static"));
  EXPECT_EQ(installed_says(), "score 170\n");
  EXPECT_NEAR(outcome.stage("benchmark")["metrics"]["tune"]["speedup"].number(), 1.7, 0.001);
  EXPECT_THAT(read_file(path("work/report.html")), AllOf(HasSubstr("What each lever gave"), HasSubstr("full-lto")));
  EXPECT_EQ(run().with_status("ran"), "");
}

TEST_F(Tune, RacesGccAgainstClangIfBothAreAllowed) {
  edit("app.c", "  printf(\"score", "#ifndef __clang__\n  return puts(\"score 130\") < 0;\n#endif\n  printf(\"score");
  tuned_recipe(R"({"allow": ["gcc"], "try": ["gcc"]})");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_THAT(levers_of(outcome), ElementsAre("gcc"));
  EXPECT_EQ(installed_says(), "score 130\n");
  EXPECT_THAT(glob_files(path("work/stages/tune"), "**/app.c.gcda"), Not(IsEmpty()));
}

TEST_F(Tune, OffersWhatIsNotAllowedAndLeavesItOut) {
  tuned_recipe(R"({"try": ["mimalloc"]})");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome, {"lever-offered"}));
  EXPECT_THAT(text_of(outcome.findings()),
              AllOf(HasSubstr("1.50x"), HasSubstr("MIT"), HasSubstr(R"("allow": ["allocator"])")));
  EXPECT_EQ(installed_says(), "score 100\n");
}

TEST_F(Tune, AnOfferForTheHeapTakesNoBuild) {
  edit("app.c", "has_glibc_malloc ? 0", "has_glibc_malloc && mallinfo2().arena < 1 << 29 ? 0");
  tuned_recipe(R"({"try": ["jemalloc", "huge-heap"], "budget": 60})", "linger");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome, {"lever-offered"}));
  for (const auto& result : outcome.stage("tune")["metrics"]["results"].items())
    EXPECT_EQ(result["fate"].text(), "offered") << result.dump();
  EXPECT_FALSE(fs::exists(path("work/stages/tune/stages")));
}

TEST_F(Tune, ReportsAndDropsACandidateWhoseOutputDiffers) {
  tuned_recipe(R"({"allow": ["static"], "try": ["static"]})", "fussy");
  ASSERT_TRUE(passes(run(), {"lever-rejected"}));
  EXPECT_EQ(installed_says(), "score 100\n");
}

TEST_F(Tune, MarchAndThinLtoReachTheCompiler) {
  edit("app.c", "  printf(\"score", "#ifdef __SSE4_2__\n  fputs(\"wide\\n\", stderr);\n#endif\n  printf(\"score");
  tuned_recipe(R"({"allow": ["march=x86-64-v2"], "levers": ["march", "thin-lto"]})");
  edit("recipe.json", R"("stages": {)", R"("stages": {"pgo": {"lto": "off"},)");
  ASSERT_TRUE(passes(run()));
  EXPECT_THAT(shell("work/install/bin/app 2>&1"), HasSubstr("wide"));
  EXPECT_THAT(shell("cat work/stages/tune/stages/*/build/compile_commands.json"), HasSubstr("-flto=thin"));
}

TEST_F(Tune, StaticCxxDropsTheSharedLibrary) {
  write("CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)\nproject(scored C CXX)\nadd_executable(app app.c more.cpp)\n");
  write("more.cpp", "#include <iostream>\nstatic const bool good = std::cout.good();\n");
  tuned_recipe(R"({"allow": ["static"], "levers": ["static-c++"]})");
  ASSERT_TRUE(passes(run()));
  EXPECT_THAT(shell("readelf -d work/install/bin/app"), AllOf(HasSubstr("libc.so"), Not(HasSubstr("libstdc++"))));
}

TEST_F(Tune, HugeCodeMapsALargeProgramWithHugePages) {
  append_file(path("app.c"), "\n__asm__(\".section .text.large,\\\"axR\\\"\\n.space 6 << 20\\n.text\");\n");
  tuned_recipe(R"({"allow": ["huge-pages"], "levers": ["huge-code"]})", "linger");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_THAT(levers_of(outcome), ElementsAre("huge-code"));
  EXPECT_EQ(installed_says(), "score 100\n");
}

TEST_F(Tune, AHugeHeapIncludesWhatTheProgramMapsItself) {
  write("app.c", R"(#include <stdio.h>
      #include <stdlib.h>
      #include <sys/mman.h>
      #include <unistd.h>
      int main(void) {
        void* heap = mmap(0, 8 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        char command[99];
        sprintf(command, "sed -n '/^%lx-/,$p' /proc/%d/smaps | grep -m 1 VmFlags", (long)heap, getpid());
        return system(command);
      })");
  lean_recipe("pgo",
              R"({"stages": {"instrumented": {"instrument": null, "huge_heap": true}, "train": null, "pgo": null}})");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_THAT(execute({outcome.binary("instrumented")}).out, HasSubstr(" hg"));
}

TEST_F(Tune, AHugeHeapWorksWithTcmallocToo) {
  write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.21)
      project(allocates C)
      add_executable(app app.c)
      target_link_libraries(app tcmalloc_minimal))");
  write("app.c", R"(#include <stdio.h>
      #include <stdlib.h>
      #include <string.h>
      int main(void) {
        char* volatile block = NULL;
        for (int i = 0; i < 20000; ++i) block = malloc(1000);
        FILE* maps = fopen("/proc/self/smaps", "r");
        char line[999], *start = NULL, *end = NULL;
        while (fgets(line, sizeof line, maps) != NULL) {
          if (strchr(line, '-') != NULL) sscanf(line, "%p-%p", &start, &end);
          if (strstr(line, "VmFlags") != NULL && start <= block && block < end) fputs(line, stdout);
        }
      })");
  lean_recipe("pgo",
              R"({"stages": {"instrumented": {"instrument": null, "huge_heap": true}, "train": null, "pgo": null}})");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  const Outcome program = execute({outcome.binary("instrumented")});
  EXPECT_THAT(program.out, HasSubstr(" hg"));
  EXPECT_EQ(program.err, "");
}

using HugeCode = OnEachLlvm;
RUN_ON_EACH_LLVM(HugeCode);

TEST_P(HugeCode, MovesTheCodeThatBoltMarksAsHot) {
  write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.21)\nproject(large C)\nadd_executable(app app.c)\n");
  write("app.c", R"(#include <stdio.h>
      #include <stdlib.h>
      #include <unistd.h>
      int main(void) {
        for (volatile int i = 0; i < 50000; ++i) {}
        char command[99];
        sprintf(command, "grep -c 'r-xp 00000000 00:00 0 *$' /proc/%d/maps || true", getpid());
        return system(command);
      })");
  for (const char* linkage : {"-pie", "-no-pie"}) {
    lean_recipe("pgo-bolt", fmt::format(R"({{"stages": {{"pgo": {{"huge_code": true, "link_flags": ["{}"]}},
                                                        "bolt": {{"extra_flags": ["-no-huge-pages=false"]}}}}}})",
                                        linkage));
    const Outcome outcome = run();
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_EQ(execute({outcome.binary("pgo")}).out, "0\n");
    EXPECT_EQ(shell(fmt::format("strip -o stripped {} && ./stripped", outcome.binary("bolt").string())), "1\n")
        << linkage;
  }
}

// Sides that take turns need many times as many rounds.
TEST_F(Tune, TheSidesOfARaceShareACore) {
  write("app.c", R"(#define _GNU_SOURCE
      #include <sched.h>
      #include <stdio.h>
      int main(void) {
        cpu_set_t cores;
        sched_getaffinity(0, sizeof cores, &cores);
        for (volatile int i = 0; i < 30000000; ++i) {}
        return CPU_COUNT(&cores) == 1 && !fopen("pinned", "w");
      })");
  lean_recipe("tuned", R"({"stages": {"tune": {"allow": ["static"], "try": ["static"], "budget": 20}}})");
  ASSERT_TRUE(passes(run()));
  EXPECT_TRUE(is_file(path("pinned")));
}

TEST_F(Tune, GatesBoundTheSize) {
  tuned_recipe(R"({"allow": ["static"], "try": ["static"], "gates": {"max_size": 100000}})");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_THAT(levers_of(outcome), IsEmpty());
  EXPECT_THAT(outcome.stage("tune")["metrics"]["results"].dump(), HasSubstr("max_size is 100000"));
}

TEST_F(Tune, ANightlyTakesTheStoredChoice) {
  tuned_recipe(R"({"allow": ["allocator"], "try": ["tcmalloc"]})");
  ASSERT_TRUE(passes(run({"--reuse-profiles", "store"})));
  remove_tree(path("work"));
  const Outcome night = run({"--reuse-profiles", "store"});
  ASSERT_TRUE(passes(night));
  EXPECT_EQ(night.stage("tune")["metrics"]["chosen_by"].text(), "store");
  EXPECT_EQ(installed_says(), "score 150\n");
}

TEST_F(Tune, LeavesAProgramItsOwnAllocator) {
  append_file(path("app.c"), "\nvoid* __libc_malloc(size_t);\nvoid* malloc(size_t n) { return __libc_malloc(n); }\n");
  tuned_recipe(R"({"allow": ["allocator"], "levers": ["jemalloc"]})");
  EXPECT_TRUE(stops(run(), 4, "lever-rejected", "own"));
}

TEST_F(Tune, PutsNoAllocatorIntoALibrary) {
  write("core.c",
        "#include <stdlib.h>\nvoid* kept;\n__attribute__((constructor)) void core(void) { kept = malloc(9); }\n");
  add_to_project("add_library(core SHARED core.c)\ntarget_link_libraries(app -Wl,--no-as-needed core)");
  tuned_recipe(R"({"allow": ["allocator", "no-interposition"], "levers": ["mimalloc", "no-interposition"]})");
  const Outcome outcome = run({"--until", "tune"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(shell("llvm-readelf -d " + outcome.binary("tune").string()), HasSubstr("mimalloc"));
  EXPECT_THAT(shell("llvm-readelf -d " + outcome.binary("tune", "core").string()), Not(HasSubstr("mimalloc")));
}

TEST_F(Tune, RefusesAPinnedLeverThatIsNotAllowed) {
  tuned_recipe(R"({"levers": ["static"]})");
  EXPECT_TRUE(stops(run(), 2, "invalid-recipe", "Add static"));
}

class TuneOnEachLlvm : public Tune, public testing::WithParamInterface<int> {
 protected:
  TuneOnEachLlvm() { llvm_ = GetParam(); }
};
RUN_ON_EACH_LLVM(TuneOnEachLlvm);

TEST_P(TuneOnEachLlvm, PinnedLeversAreInTheInstalledFile) {
  tuned_recipe(R"({"allow": ["huge-pages", "no-pie"],
      "levers": ["huge-heap", "no-pie", "full-lto", "cs-pgo", "more-inlining", "aligned-code", "bolt-more-passes"]})",
               "linger");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_EQ(outcome.stage("tune")["metrics"]["chosen_by"].text(), "recipe");
  EXPECT_TRUE(is_bolted(path("work/install/bin/app")));
  EXPECT_THAT(shell("llvm-readelf -hs work/install/bin/app"),
              AllOf(HasSubstr("EXEC"), HasSubstr("pgo_driver_huge_heap")));
  EXPECT_EQ(installed_says(), "score 100\n");
}

}  // namespace
}  // namespace pgo
