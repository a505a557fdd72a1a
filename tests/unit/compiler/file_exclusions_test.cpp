#include "driver/compiler/file_exclusions.hpp"

#include "driver/formats/counter_text.hpp"
#include "driver/formats/sample_text.hpp"
#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

using Excluding = InDirectory;

TEST_F(Excluding, PatternsStartAtTheSourceOrTheBuildDirectory) {
  const FileExclusions written({.lto = {"./lib/a.c", "gen/*.c", "/else/b.c", "third party/", "x[1].c"}}, "/src",
                               "/src/build");
  const FileExclusions rules = FileExclusions::load(write("rules", written.to_text()));
  for (const char* file :
       {"/src/lib/a.c", "/src/build/gen/parser.c", "/else/b.c", "/src/third party/z/c.c", "/src/x[1].c"})
    EXPECT_EQ(rules.treatment_of(file), Treatment{.without_lto = true}) << file;
  for (const char* file : {"/src/a.c", "/src/lib/a.cpp", "/src/other/lib/a.c"})
    EXPECT_EQ(rules.treatment_of(file), Treatment{}) << file;
  EXPECT_THAT(rules.unmatched({"/src/lib/a.c", "/src/gen/x.c", "/else/b.c", "/src/x[1].c"}),
              ElementsAre("third party/"));
}

TEST_F(Excluding, TakesOnlyItsOwnFlagsAway) {
  Strings command{"clang", "-flto=thin", "-fprofile-use=a", "-O2", "-c", "a.c"};
  Treatment{.without_profile = true}.apply_to(command);
  EXPECT_THAT(command, ElementsAre("clang", "-flto=thin", "-O2", "-c", "a.c", "-Qunused-arguments"));
}

TEST_F(Excluding, DropsFunctionsFromCounterText) {
  const fs::path file = write("text", ":ir\na.c;f\n# hash\n1\n1\n5\n\n_ZN1n1gEv\n2\n1\n6\n\nh\n3\n1\n7\n\n");
  EXPECT_THAT(drop_from_counter_text(file, FunctionNames({"f", "n::g"})), ElementsAre("a.c;f", "_ZN1n1gEv"));
  EXPECT_EQ(read_file(file), ":ir\n\n\nh\n3\n1\n7\n\n");
}

TEST_F(Excluding, DropsFunctionsFromSamplesWhereTheyAreInlinedToo) {
  const fs::path file = write("text", "main:9:1\n 1: 3 f:2\n 2: f:4\n  1: 4\n 3: 2\nf:5:1\n 1: 5\ng:1:1\n 1: 1\n");
  EXPECT_THAT(drop_from_sample_text(file, FunctionNames({"f"})), ElementsAre("f", "f"));
  EXPECT_EQ(read_file(file), "main:9:1\n 1: 3 f:2\n 3: 2\ng:1:1\n 1: 1\n");
}

}  // namespace
}  // namespace pgo
