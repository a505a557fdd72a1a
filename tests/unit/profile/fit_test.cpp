#include "driver/profile/fit.hpp"

#include "driver/formats/function_list.hpp"
#include "driver/profile/relocation.hpp"
#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

class Fitting : public InDirectory {
 protected:
  Fit fit_of(const ProfileCounts& profile, const Strings& compiled, ProfileKind kind = ProfileKind::ir,
             const SourceMap& sources = {}) const {
    write(function_list_of("a.o"), join(compiled, "\n") + "\n");
    return measure_fit(profile, kind, sources, {{path("a.c"), path("a.o"), {}}});
  }
};

TEST_F(Fitting, ChangedAndLostFunctionsAreStaleByTheirCounts) {
  const Fit fit = fit_of({{"same", 1, 70}, {"edited", 2, 20}, {"gone", 3, 10}},
                         {function_list_entry("same", 1), function_list_entry("edited", 9)});
  EXPECT_DOUBLE_EQ(fit.stale_share, 0.3);
  EXPECT_EQ(fit.stale_functions.at(0).name, "edited");
}

TEST_F(Fitting, AStaticFunctionFollowsItsFile) {
  const ProfileCounts profile{{"/old/a.c;f", 1, 10}};
  const Strings compiled{function_list_entry("/new/a.c;f", 1)};
  EXPECT_EQ(fit_of(profile, compiled).stale_share, 1);
  EXPECT_EQ(fit_of(profile, compiled, ProfileKind::ir, {{"/old/a.c", {"/new/a.c"}}}).stale_share, 0);
}

TEST_F(Fitting, AnExcludedFunctionIsNeitherFreshNorStale) {
  EXPECT_DOUBLE_EQ(fit_of({{"out", 1, 80}, {"in", 2, 10}, {"gone", 3, 10}},
                          {excluded_function_entry("out"), function_list_entry("in", 2)})
                       .stale_share,
                   0.5);
}

TEST_F(Fitting, SamplesAfterALostLineAreStale) {
  const ProfileCounts by_line{{"f", 1, 50}, {"f", 2, 25}, {"f", 3, 25}};
  EXPECT_DOUBLE_EQ(
      fit_of(by_line, {function_list_entry("f", 1), function_list_entry("f", 3)}, ProfileKind::sample).stale_share,
      0.5);
}

TEST_F(Fitting, ABuildWithoutListsProvesNothing) {
  EXPECT_THAT(
      codes_of(findings_of([&] { measure_fit({{"f", 1, 1}}, ProfileKind::ir, {}, {{path("a.c"), path("a.o"), {}}}); })),
      ElementsAre("flags-not-applied"));
}

// A script stands for llvm-profdata, so that profiles stay text.
class Relocating : public InDirectory {
 protected:
  Relocation relocate(const std::string& counts) {
    write_script("llvm/bin/clang", "echo clang version 19.1.0");
    write_script(
        "llvm/bin/llvm-profdata",
        R"(for word; do case $last in -o) out=$word ;; *) [ -f "$word" ] && in=$word ;; esac; last=$word; done; cp "$in" "$out")");
    const Toolchain toolchain = Toolchain::choose({.llvm = path("llvm")}, {});
    const Profile profile{.largest_file = write("trained", ":ir\n/old/src/a.c;f\n1\n1\n" + counts + "\n\n")};
    const CompileCommands commands{{write("new/src/a.c", ""), path("stage/build/a.o"), {"clang"}}};
    return relocate_profile(profile, output_, {path("new"), commands},
                            {path("stage"), path("shared"), &toolchain, runner_, hashes_});
  }

  fs::path output_ = path("stage/profile/fitted");
  Progress silent_;
  Runner runner_{path("logs"), silent_, 1};
  FileHashes hashes_;
};

TEST_F(Relocating, StaticFunctionsGetTheNewPaths) {
  EXPECT_THAT(relocate("7").sources["/old/src/a.c"], ElementsAre(path("new/src/a.c").string()));
  EXPECT_THAT(read_file(output_), HasSubstr(path("new/src/a.c").string() + ";f\n1\n1\n7\n"));
}

TEST_F(Relocating, OnlyOtherCountsOutdateTheBuild) {
  const ProfileParts first = relocate("7").parts;
  EXPECT_EQ(relocate("7").parts, first);
  EXPECT_NE(relocate("8").parts, first);
}

}  // namespace
}  // namespace pgo
