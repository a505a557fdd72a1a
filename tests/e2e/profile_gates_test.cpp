// Useless profiles: from training, from `import`, and under `check`.
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

class ProfileGates : public DriverTest {
 protected:
  // By hand, as a user's own pipeline would: with absolute paths, and none of the driver's flags.
  void make_raw_profile(const std::string& name, const std::string& flags = "-fprofile-generate") const {
    shell(
        fmt::format("clang -O3 -Wl,--build-id {1} \"$PWD\"/app.c \"$PWD\"/work.c \"$PWD\"/server.c -o {0}.bin; "
                    "LLVM_PROFILE_FILE={0} ./{0}.bin work 50000",
                    name, flags));
  }
  void make_other_program() const {
    write("other/other.c",
          "__attribute__((noinline)) int tabulate(int n) { return n % 3 ? n : 1; }\n"
          "int main(int n) { for (int i = 0; i < 90000; ++i) n += tabulate(i); return n == 5; }");
    shell("clang -w -O2 -fprofile-generate other/other.c -o other.bin; LLVM_PROFILE_FILE=other.profraw ./other.bin");
  }
  void import_recipe(const std::string& keys) const {
    lean_recipe(
        "pgo",
        fmt::format(
            R"({{"stages": {{"instrumented": null, "train": null, "given": {{"kind": "import", {}}}, "pgo": {{"profile": "given"}}}}}})",
            keys));
  }
  Outcome check(Strings arguments) const {
    arguments.insert(arguments.begin(), {"check", "--json", "--llvm", toolchain_});
    return driver(arguments);
  }
  bool pgo_was_compiled() const { return !glob_files(path("work/stages/pgo"), "build/CMakeFiles/app.dir/*.o").empty(); }
};

TEST_F(ProfileGates, AWorkloadThatNeverRunsTheBinary) {
  lean_recipe("pgo", R"({"workloads": {"train": {"run": ["true"]}}})");
  EXPECT_TRUE(stops(run(), 4, "empty-profile", "never ran a binary"));
  EXPECT_FALSE(pgo_was_compiled());
}

TEST_F(ProfileGates, AProgramThatLeavesThroughExitIsToldTheCure) {
  for (const char* builtin : {"pgo", "bolt"}) {
    lean_recipe(builtin, R"({"workloads": {"train": {"run": ["${binary}", "_exit", "50000"]}}})");
    EXPECT_TRUE(stops(run(), 4, "empty-profile", "\"continuous\": true")) << builtin;
  }
  EXPECT_FALSE(pgo_was_compiled());
}

TEST_F(ProfileGates, ThinProfilesAreJudgedAgainWithoutTrainingAgain) {
  const auto with_gates = [&](const std::string& gates) {
    lean_recipe(
        "pgo",
        fmt::format(
            R"({{"workloads": {{"train": {{"shell": "echo >> runs; \"$PGO_BINARY\" work 2"}}}}, "stages": {{"train": {{"gates": {}}}}}}})",
            gates));
    return run({"--until", "train"});
  };
  EXPECT_TRUE(stops(with_gates("{}"), 4, "thin-profile", "min_samples"));
  EXPECT_TRUE(passes(with_gates(R"({"min_samples": false, "require_functions": ["counted", "mix"]})")));
  EXPECT_TRUE(stops(with_gates(R"({"min_samples": 1, "min_functions": 5})"), 4, "thin-profile", "only 4 functions"));
  EXPECT_TRUE(stops(with_gates(R"({"min_samples": 1, "require_functions": ["mix", "serve"]})"), 4, "thin-profile",
                    "no counts: serve"));
  EXPECT_EQ(read_file(path("runs")), "\n");
}

TEST_F(ProfileGates, WhatTheRuntimePrintsBecomesAFinding) {
  lean_recipe("pgo", R"({"workloads": {"train": {"shell":
      "\"$PGO_BINARY\" work 9; for f in \"$(dirname \"$LLVM_PROFILE_FILE\")\"/*; do truncate -s 200 \"$f\"; done; \"$PGO_BINARY\" work 50000; rm \"$f\""}}})");
  EXPECT_TRUE(stops(run(), 4, "lost-counts", "LLVM Profile"));
}

TEST_F(ProfileGates, ATruncatedProfileFromTraining) {
  lean_recipe(
      "pgo",
      R"({"workloads": {"train": {"shell": "\"$PGO_BINARY\" work 50000; truncate -s 200 \"$(dirname \"$LLVM_PROFILE_FILE\")\"/*"}}})");
  EXPECT_TRUE(stops(run(), 4, "corrupt-profile", ".profraw"));
  EXPECT_FALSE(pgo_was_compiled());
}

TEST_F(ProfileGates, TrainingAnotherInstrumentedProgram) {
  make_other_program();
  lean_recipe("pgo", R"({"workloads": {"train": {"run": ["./other.bin"]}}})");
  EXPECT_TRUE(stops(run(), 4, "build-id-mismatch", "all of the profile"));
}

TEST_F(ProfileGates, TrainingAnotherStagesBinary) {
  lean_recipe("bolt", R"({"workloads": {"train": {"shell": "work/stages/baseline/build/app work 50000"}}})");
  EXPECT_TRUE(stops(run(), 4, "wrong-binary", "from the stage \"baseline\""));
}

TEST_F(ProfileGates, ImportedProfilesSurviveAMoveOfTheCheckout) {
  shell(
      "mkdir elsewhere; cp *.c *.h elsewhere; cd elsewhere; clang -O3 -fprofile-generate \"$PWD\"/*.c -o app; "
      "LLVM_PROFILE_FILE=../a.profraw ./app work 50000; cp ../a.profraw ../b.profraw");
  write("c.profraw", "");
  import_recipe(R"("files": ["*.profraw"], "binaries": ["elsewhere/app"])");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome, {"lost-counts"}));
  EXPECT_EQ(calls(outcome.profile("given")), 100000);
  EXPECT_EQ(outcome.stage("pgo")["metrics"]["stale"].number(), 0);
  // Clang itself agrees that the static function has its counts.
  EXPECT_THAT(shell(fmt::format("clang -O3 -fprofile-use={} -mllvm -pgo-warn-missing-function "
                                "-c \"$PWD/work.c\" 2>&1",
                                (path("work/stages/pgo/profile") / outcome.profile("given").filename()).string())),
              IsEmpty());
}

TEST_F(ProfileGates, ImportOfAnotherProgramsProfileStopsBeforeTheBuild) {
  make_other_program();
  make_raw_profile("own.profraw");
  import_recipe(R"("files": ["other.profraw"])");
  EXPECT_TRUE(stops(run(), 4, "stale-profile", "of another program"));
  import_recipe(R"("files": ["other.profraw"], "binaries": ["own.profraw.bin"])");
  EXPECT_TRUE(stops(run(), 4, "build-id-mismatch"));
  EXPECT_FALSE(pgo_was_compiled());
}

TEST_F(ProfileGates, ImportOfATruncatedOrWrongFileStopsBeforeAnyBuild) {
  make_raw_profile("own.profraw");
  shell("head -c 300 own.profraw > cut.profraw");
  write("bolt.fdata", "1 main 0 1 work 0 0 5000\n");
  recipe(
      "pgo",
      R"({"stages": {"given": {"kind": "import", "files": ["own.profraw", "cut.profraw"]}, "pgo": {"profile": "given"}}})");
  const Outcome outcome = run();
  EXPECT_TRUE(stops(outcome, 4, "corrupt-profile", "cut.profraw"));
  EXPECT_EQ(outcome.with_status("ran"), "");
  import_recipe(R"("files": ["bolt.fdata"])");
  EXPECT_TRUE(stops(run(), 4, "wrong-profile-kind", "\"for\": \"bolt\""));
  import_recipe(R"("files": ["absent.profdata"])");
  EXPECT_TRUE(stops(run(), 2, "missing-input", "absent.profdata"));
}

TEST_F(ProfileGates, CheckTellsKindsByContentAndNamesEachFault) {
  make_raw_profile("ir");
  make_raw_profile("front", "-fprofile-instr-generate");
  make_other_program();
  shell(
      "llvm-profdata merge ir -o indexed; llvm-profdata merge --text ir -o text; head -c 700 indexed > cut; "
      ": > empty; llvm-profdata merge empty -o hollow; clang -O3 app.c work.c server.c -o plain");
  make_raw_profile("cs", "-fprofile-use=indexed -fcs-profile-generate");
  for (const char* file : {"ir", "indexed", "text"}) {
    const Outcome outcome = check({file, "--binary", "plain"});
    ASSERT_TRUE(passes(outcome)) << file;
    EXPECT_EQ(outcome.json["kind"].text(), "ir");
    EXPECT_EQ(outcome.json["metrics"]["functions"].integer(), 4);
  }
  EXPECT_THAT(driver({"check", "indexed"}).out, AllOf(HasSubstr("an IR profile: 4 of "), HasSubstr("  counted")));
  EXPECT_EQ(check({"front", "--binary", "front.bin"}).json["kind"].text(), "frontend");
  EXPECT_TRUE(passes(check({"cs", "indexed"})));
  EXPECT_TRUE(stops(check({"cs"}), 4, "wrong-profile-kind", "only context-sensitive"));
  EXPECT_TRUE(stops(check({"ir", "front"}), 4, "wrong-profile-kind", "mix"));
  EXPECT_TRUE(stops(check({"plain"}), 4, "wrong-profile-kind", "ELF"));
  EXPECT_TRUE(stops(check({"empty"}), 4, "empty-profile"));
  EXPECT_TRUE(stops(check({"hollow"}), 4, "empty-profile"));
  EXPECT_TRUE(stops(check({"cut"}), 4, "corrupt-profile"));
  EXPECT_TRUE(stops(check({"app.c"}), 4, "corrupt-profile"));
  EXPECT_TRUE(stops(check({"nothing"}), 2, "missing-input"));
  EXPECT_TRUE(stops(check({"ir", "--binary", "other.bin"}), 4, "build-id-mismatch"));
  EXPECT_TRUE(passes(check({"ir", "other.profraw", "--binary", "ir.bin"}), {"build-id-mismatch"}));
  EXPECT_TRUE(stops(check({"other.profraw", "--binary", "plain"}), 4, "stale-profile"));

  edit("text", "\n50000\n", "\n922337203685477580\n");
  EXPECT_TRUE(stops(check({"text"}), 4, "corrupt-profile"));
  std::string old = read_file(path("ir"));
  old[8] = 9;
  EXPECT_TRUE(stops(check({write("old", old)}), 4, "profile-version-mismatch"));
  toolchain_ = "19";
  EXPECT_TRUE(stops(check({"indexed"}), 4, "profile-version-mismatch", "LLVM 19"));
}

TEST_F(ProfileGates, CheckMatchesBoltProfilesToTheirBinary) {
  make_other_program();
  shell(
      "clang -O3 -Wl,-q app.c work.c server.c -o plain; llvm-bolt plain -instrument "
      "-instrumentation-file=\"$PWD/good\" -o counting; "
      "./counting work 50000; head -c -3 good > cut; llvm-strip plain -o stripped");
  const Outcome good = check({"good", "--binary", "plain"});
  ASSERT_TRUE(passes(good));
  EXPECT_EQ(good.json["kind"].text(), "bolt");
  EXPECT_EQ(good.json["metrics"]["stale"].number(), 0);
  EXPECT_TRUE(stops(check({"cut"}), 4, "corrupt-profile"));
  EXPECT_TRUE(stops(check({write("bare", "no_lbr cpu-clock:\n")}), 4, "empty-profile"));
  EXPECT_TRUE(stops(check({"good", "--binary", "other.bin"}), 4, "stale-profile"));
  EXPECT_TRUE(stops(check({"good", "--binary", "stripped"}), 4, "no-symbols"));
  EXPECT_TRUE(stops(check({"good", "--binary", "counting"}), 4, "wrong-binary"));
}

}  // namespace
}  // namespace pgo
