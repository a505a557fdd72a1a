// Differences from the plain build that the driver cures by itself, or refuses.
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

class DropIn : public DriverTest {
 protected:
  void project(const std::string& makefile, const std::string& toolchain = "22") const {
    write("p/Makefile", makefile);
    recipe("pgo", fmt::format(R"({{"toolchain": "{}", "project": {{"source": "p"}}, "stages": {{"benchmark": null}},
        "workloads": {{"train": {{"run": ["${{binary}}"]}}}}}})",
                              toolchain));
  }

  static constexpr const char* busy_main =
      "int main(int argc, char** argv) { unsigned s = 1; for (int i = 0; i < 90000; ++i) s = s % 3 ? s * 7 + argc : s "
      "+ 1;\n"
      "  return s == 1 && argv; }\n";
};

TEST_F(DropIn, AFileWithItsOwnInstructionSetStaysOutOfGccsStartUpCode) {
  write("p/main.cpp",
        std::string("#include <cstdlib>\nstruct Scale { double v[4]; Scale() { double k = std::getenv(\"K\") ? 2 : 1; "
                    "for (int i = 0; i < 4; ++i) v[i] = k * (i + 1); } } __attribute__((used)) scale;\n") +
            busy_main);
  write("p/wide.cpp", "#include <iostream>\n");
  project("CXXFLAGS = -O2\napp: main.o wide.o\n\t$(CXX) -o $@ $^\nwide.o: CXXFLAGS += -mavx2\n", "gcc");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_THAT(outcome.stage("pgo")["metrics"]["without_lto"].keys(), ElementsAre(path("p/wide.cpp").string()));
  EXPECT_EQ(execute({"qemu-x86_64", "-cpu", "Nehalem", outcome.binary("install")}).status, 0);
  EXPECT_EQ(run().with_status("ran"), "");
}

TEST_F(DropIn, TheSummaryNamesTheProcessorsThatTheResultNeeds) {
  write("p/app.c", busy_main);
  project("CFLAGS = -O2 -march=native\napp:\n");
  EXPECT_THAT(run().err, HasSubstr("runs only on processors that have -march=native"));
}

TEST_F(DropIn, AProgramThatTheProjectStripsIsInstalledStripped) {
  add_to_project("target_link_options(app PRIVATE -s)");
  recipe("pgo-bolt", R"({"stages": {"benchmark": null}})");
  const Outcome outcome = run();
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(read_file(outcome.binary("install")), AllOf(HasSubstr(".note.bolt_info"), Not(HasSubstr(".symtab"))));
}

TEST_F(DropIn, AMakefileThatRunsStripStillGetsBolt) {
  write("p/app.c", busy_main);
  write("p/Makefile", "app: app.c\n\t$(CC) -O2 -o $@ $<\n\tstrip $@\n");
  recipe("pgo-bolt", R"({"project": {"source": "p"}, "stages": {"benchmark": null}})");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_THAT(read_file(outcome.binary("install")), AllOf(HasSubstr(".note.bolt_info"), Not(HasSubstr(".symtab"))));
}

TEST_F(DropIn, AHeaderThatConfigureNoLongerFindsIsALossUnlessTheGateAcceptsIt) {
  write("p/app.c", busy_main);
  project(
      "CFLAGS = -O2\napp: app.c config.h\n\t$(CC) $(CFLAGS) -o $@ $<\nconfig.h:\n"
      "\techo '#include <quadmath.h>' | $(CC) -E - > /dev/null && echo '#define HAVE_QUADMATH_H 1' > $@; touch $@\n");
  edit("recipe.json", R"("stages": {)", R"("stages": {"baseline": {"as_is": true},)");
  EXPECT_TRUE(stops(run(), 4, "install-differs", "HAVE_QUADMATH_H"));
  EXPECT_FALSE(fs::exists(path("work/install/bin/app")));
  edit("recipe.json", R"("stages": {)", R"("stages": {"install": {"gates": {"same_install": false}},)");
  EXPECT_TRUE(passes(run(), {"install-differs"}));
}

class Untrained : public DropIn, public testing::WithParamInterface<std::string> {};

TEST_P(Untrained, AFunctionIsStillVectorizedUnlessTheRecipeWantsItSmall) {
  write("p/app.c",
        std::string("__attribute__((used, noinline)) void rare(int* restrict a, const int* restrict b, int n) "
                    "{ for (int i = 0; i < n; ++i) a[i] += b[i]; }\n") +
            busy_main);
  project("CFLAGS = -O3\napp:\n", GetParam());
  const auto code = [&] {
    return shell("objdump --disassemble=rare " + run({"--until", "pgo"}).binary("pgo").string());
  };
  const std::string fast = code();
  EXPECT_THAT(fast, HasSubstr("paddd"));
  edit("recipe.json", R"("source": "p")", R"("source": "p", "untrained": "small")");
  EXPECT_LT(split_lines(code()).size(), split_lines(fast).size());
}

INSTANTIATE_TEST_SUITE_P(Compilers, Untrained, testing::Values("22", "gcc"));

TEST_F(DropIn, TargetsOfIndirectCallsSurviveAnEndWithoutExitHandlers) {
  write("p/app.c",
        "#include <signal.h>\n#include <stdlib.h>\n#include <unistd.h>\n"
        "int target(int x) { return x + 1; }\nint (*volatile entry)(int) = target;\n"
        "int main(int argc, char** argv) { int s = 0; for (int i = 0; i < 30000; ++i) s = entry(s);\n"
        "  if (argc == 1) _exit(0);\n  if (argc == 2) quick_exit(0);\n  return raise(SIGKILL); }\n");
  write("p/Makefile", "CFLAGS = -O2\napp:\n");
  lean_recipe("pgo", R"({"project": {"source": "p"}, "workloads": {"train": [{"run": ["${binary}"]},
      {"run": ["${binary}", "a"]}, {"run": ["${binary}", "a", "b"], "exit_codes": [137]}]}})");
  const Outcome outcome = run({"--until", "train"});
  ASSERT_TRUE(passes(outcome));
  EXPECT_THAT(shell("llvm-profdata merge --text -o - " + outcome.profile("train").string()), HasSubstr("target:90000"));
}

TEST_F(DropIn, EachFileOfACorpusIsACaseWithAVerdict) {
  write("corpus/a b.txt", "");
  write("corpus/c.txt", "");
  recipe("pgo", R"({"workloads": {"test": {"each": "corpus", "run": ["${binary}", "work", "70000", "${each}"]}}})");
  const Outcome outcome = run({"--until", "benchmark"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const Json& cases = outcome.stage("benchmark")["metrics"]["pgo"]["cases"];
  EXPECT_THAT(cases.keys(), testing::UnorderedElementsAre("corpus/a b.txt", "corpus/c.txt"));
  EXPECT_GT(cases["corpus/c.txt"].number_at("high"), cases["corpus/c.txt"].number_at("low"));
  remove_tree(path("corpus"));
  EXPECT_TRUE(stops(run(), 2, "invalid-recipe", "matches 0 files"));
}

using WithoutBolt = DriverTest;

TEST_F(WithoutBolt, TheInstallLacksTheRelocationsThatWereKeptForIt) {
  add_to_project("install(TARGETS app)\ntarget_compile_options(app PRIVATE -g)");
  toolchain_ = "gcc";
  recipe("pgo-bolt", R"({"stages": {"benchmark": null, "install": {"of": "pgo"}}})");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_THAT(shell("readelf -SW " + outcome.binary("pgo").string()), HasSubstr(".rela.text"));
  EXPECT_THAT(shell("readelf -SW work/install/bin/app"),
              AllOf(HasSubstr(".rela.dyn"), HasSubstr(".debug_info"), Not(HasSubstr(".rela.text")),
                    Not(HasSubstr(".rela.debug"))));
  EXPECT_EQ(shell("strip work/install/bin/app && work/install/bin/app work 9"),
            shell(outcome.binary("pgo").string() + " work 9"));
}

}  // namespace
}  // namespace pgo
