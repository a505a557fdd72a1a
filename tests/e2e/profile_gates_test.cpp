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

TEST_F(ProfileGates, ADamagedRawProfileCostsOnlyItsOwnCounts) {
  lean_recipe(
      "pgo",
      R"({"workloads": {"train": [{"shell": "\"$PGO_BINARY\" work 9; truncate -s 200 \"$PGO_DRIVER_COUNTERS\"/*.profraw; \"$PGO_BINARY\" work 50000"},
    {"shell": "\"$PGO_BINARY\" work 7; truncate -s 200 \"$PGO_DRIVER_COUNTERS\"/*.counters"}]}})");
  const Outcome outcome = run({"--until", "train"});
  ASSERT_TRUE(passes(outcome, {"corrupt-profile", "lost-counts"}));
  EXPECT_THAT(text_of(outcome.findings()), HasSubstr("LLVM Profile"));
  EXPECT_EQ(calls(outcome.profile("train")), 50009);
}

TEST_F(ProfileGates, ATruncatedProfileFromTraining) {
  lean_recipe(
      "pgo",
      R"({"workloads": {"train": {"shell": "\"$PGO_BINARY\" work 50000; truncate -s 200 \"$PGO_DRIVER_COUNTERS\"/*.profraw \"$PGO_DRIVER_COUNTERS\"/*.counters"}}})");
  EXPECT_TRUE(stops(run(), 4, "corrupt-profile", "is damaged"));
  EXPECT_FALSE(pgo_was_compiled());
}

TEST_F(ProfileGates, TrainingAnotherInstrumentedProgram) {
  make_other_program();
  lean_recipe("pgo", R"({"workloads": {"train": {"run": ["./other.bin"]}}})");
  EXPECT_TRUE(stops(run(), 4, "build-id-mismatch", "all of the profile"));
}

TEST_F(ProfileGates, CheckTakesEveryFormThatLlvmProfdataReads) {
  write("bare.txt", "main\n7\n1\n50000\n");
  write("capitals.txt", "# made by hand\n:IR\nmain\n7\n1\n50000\n");
  write("samples.txt", "main:50000:1\n 1: 50000\n");
  shell("llvm-profdata merge --sample --binary samples.txt -o plain.bin");
  // gcov's form of the same samples: a header, a table of names, and one function with one line.
  const auto words = [](const std::vector<uint32_t>& list) {
    return std::string(reinterpret_cast<const char*>(list.data()), 4 * list.size());
  };
  write("samples.gcov", "adcg*704" + words({0, 0xaa000000, 0, 1, 2}) + "main" +
                            words({0, 0xac000000, 0, 1, 1, 0, 0, 1, 0, 0x10000, 0, 50000, 0}));
  for (const auto& [file, kind] : {std::pair{"bare.txt", "frontend"},
                                   {"capitals.txt", "ir"},
                                   {"plain.bin", "sample"},
                                   {"samples.gcov", "sample"}}) {
    const Outcome outcome = check({file});
    EXPECT_TRUE(passes(outcome)) << file;
    EXPECT_EQ(outcome.json["kind"].text(), kind) << file;
    EXPECT_EQ(outcome.json["metrics"]["samples"].count(), 50000) << file;
  }
  make_raw_profile("coverage.profraw", "-fprofile-generate -mllvm -pgo-block-coverage");
  EXPECT_TRUE(stops(check({"coverage.profraw"}), 4, "wrong-profile-kind", "a coverage profile"));
  shell("cc --coverage *.c -o gcov-app; ./gcov-app work 9; mv *work.gcda work.data");
  EXPECT_EQ(check({"work.data"}).json["kind"].text(), "gcc");
}

TEST_F(ProfileGates, CheckCountsAsPerfDoesInDirectoriesAndCompressedFiles) {
  shell("clang -O2 -g -Wl,--build-id *.c -o app");
  for (const char* options : {"--threads", "-z --buildid-mmap", "--threads -z --buildid-mmap"}) {
    shell(fmt::format("rm -rf perf.data*; perf record -q {} -e cpu-clock:u -F 4000 ./app threads 30000000", options));
    const Outcome outcome = check({"perf.data", "--binary", "app"});
    EXPECT_EQ(outcome.status, 0) << options << outcome.err;
    EXPECT_THAT(codes_of(outcome.findings()), Not(Contains("no-build-id"))) << options;
    EXPECT_EQ(fmt::format("{}\n", outcome.json["metrics"]["samples"].count()),
              shell("perf script -F ip,dso | grep -c '/app)'"))
        << options;
  }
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
  EXPECT_EQ(outcome.stage("pgo")["metrics"].number_at("stale"), 0);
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
  EXPECT_EQ(good.json["metrics"].number_at("stale"), 0);
  EXPECT_TRUE(stops(check({"cut"}), 4, "corrupt-profile"));
  EXPECT_TRUE(stops(check({write("bare", "no_lbr cpu-clock:\n")}), 4, "empty-profile"));
  EXPECT_TRUE(stops(check({"good", "--binary", "other.bin"}), 4, "stale-profile"));
  EXPECT_TRUE(stops(check({"good", "--binary", "stripped"}), 4, "no-symbols"));
  EXPECT_TRUE(stops(check({"good", "--binary", "counting"}), 4, "wrong-binary"));
}

}  // namespace
}  // namespace pgo
