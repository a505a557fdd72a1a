#include "driver/compiler/compile_command.hpp"

#include "driver/util/machine.hpp"
#include "driver/util/shell.hpp"
#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

SplitCompile split_line(const std::string& flags, const std::string& launcher = "") {
  return split_compile(
      shell_split(fmt::format("{} /llvm/clang++ {} -MD -MT a.o -MF a.d -o a.o -c /src/a.cpp", launcher, flags)),
      "/llvm", true);
}

TEST(CompileCommand, BuildsThatDifferOnlyInTheBackEndHaveOneIdentity) {
  const std::string plain = split_line("-O2 -g -I/one/gen -ffile-prefix-map=/one=/b").front_end_identity("/one");
  EXPECT_EQ(split_line("-O2 -g -I/two/gen -ffile-prefix-map=/two=/b -flto=thin -fprofile-use=p -mllvm -disable-vp")
                .front_end_identity("/two"),
            plain);
  for (const char* other :
       {"-O3", "-fno-rtti", "-DX", "-isystem /x", "-Wall", "-march=znver3", "-fprofile-sample-use=p"}) {
    EXPECT_NE(
        split_line(fmt::format("-O2 -g -I/one/gen -ffile-prefix-map=/one=/b {}", other)).front_end_identity("/one"),
        plain)
        << other;
  }
}

TEST(CompileCommand, DebugInformationTiesAnObjectToADirectoryThatIsNotMapped) {
  EXPECT_NE(split_line("-g").front_end_identity("/one"), split_line("-g").front_end_identity("/two"));
  EXPECT_FALSE(split_line("-g -ffile-prefix-map=/w/one=/b -fdebug-prefix-map=/w=.").is_prefix_mapped("/w/one"));
}

TEST(CompileCommand, NativeCodeIsTiedToItsProcessor) {
  ASSERT_THAT(processor_identity(), AllOf(HasSubstr("sse2"), Not(HasSubstr("MHz"))));
  EXPECT_THAT(split_line("-march=native").front_end_identity("/one"), HasSubstr(processor_identity()));
  EXPECT_THAT(split_line("-march=znver3").front_end_identity("/one"), Not(HasSubstr(processor_identity())));
}

TEST(CompileCommand, WhatIsNotKnownToBeSafeIsAnObstacle) {
  for (const char* flag : {"-Ofast -march=haswell", "-ffp-contract=fast -mfma", "-fsanitize=address",
                           "-mthread-model single", "-Wa,--x", "-gsplit-dwarf", "-fmodules", "-x cuda", "-Xclang -load",
                           "-Xclang -include-pch -Xclang a.pch", "@missing", "b.cpp"}) {
    EXPECT_NE(split_line(flag).obstacle, "") << flag;
  }
  EXPECT_EQ(split_line("-O2", "/usr/bin/ccache").obstacle, "ccache takes whole compiles");
  EXPECT_EQ(split_line("-O2 -fno-exceptions -fPIC -mavx2 -std=c++20", "env A=1").obstacle, "");
}

TEST(CompileCommand, FusionMattersOnlyWhereTheCompileMakesMachineCode) {
  EXPECT_EQ(split_line("-ffast-math -march=haswell -flto=thin").obstacle, "");
  EXPECT_NE(split_line("-ffast-math -march=haswell -flto=thin -ffat-lto-objects").obstacle, "");
}

TEST(CompileCommand, AnOptionOfLlvmsReachesBothHalves) {
  const SplitCompile split = split_line("-mllvm -inline-deferral");
  EXPECT_THAT(split.back_end_command("a.bc"), Contains("-inline-deferral"));
  EXPECT_NE(split.front_end_identity("/one"), split_line("").front_end_identity("/one"));
}

TEST(CompileCommand, DepfilesHaveEscapes) {
  EXPECT_THAT(parse_depfile("a.o: /s/a\\ b.c \\\n  /s/$$x\\#.h\n"), ElementsAre("/s/a b.c", "/s/$x#.h"));
}

}  // namespace
}  // namespace pgo
