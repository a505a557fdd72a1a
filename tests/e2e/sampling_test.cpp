// Training by samples, for AutoFDO and for BOLT.
#include "driver/formats/elf.hpp"
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

constexpr const char* long_run = R"({"run": ["${binary}", "work", "40000000"]})";

class SamplingTest : public DriverTest {
 protected:
  void sample(const std::string& builtin, const std::string& stages, const std::string& workload = long_run) const {
    lean_recipe(builtin, fmt::format(R"({{"workloads": {{"train": {}}}, "stages": {{{}}}}})", workload, stages));
  }

  // In front of the real perf, which is $real.
  Environment with_perf(const std::string& script) const {
    write_script("tools/perf", fmt::format("real={}\n{}", find_program("perf").value_or("").string(), script));
    return {{"PATH", path("tools").string() + ":" + environment_value("PATH").value_or("")}};
  }

  Environment without_branch_records() const {
    return with_perf(
        R"(case "$*" in *" -j "*) echo "PMU Hardware doesn't support sampling/overflow-interrupts" >&2; exit 255;; esac; exec $real "$@")");
  }

  Outcome run_without(const std::string& call) const {
    shell(fmt::format("clang {}/tests/projects/traced/forbid.c -o forbid", SOURCE_ROOT));
    Strings argv{"./forbid", call, driver_program()};
    append(argv, run_arguments());
    return execute(argv);
  }
};

class Sampling : public SamplingTest, public testing::WithParamInterface<int> {
 protected:
  Sampling() { llvm_ = GetParam(); }
};
RUN_ON_EACH_LLVM(Sampling);

TEST_P(Sampling, AutoFdoThenBoltFromSoftwareBranchRecords) {
  recipe(
      "autofdo-bolt",
      fmt::format(R"({{"workloads": {{"train": {}}}, "stages": {{"bolt-train": {{"method": "steps"}}}}}})", long_run));
  const Outcome outcome = run({}, without_branch_records());
  ASSERT_TRUE(passes(outcome));
  EXPECT_THAT(outcome.err, HasSubstr("train: using the method \"steps\""));
  EXPECT_EQ(outcome.stage("autofdo")["metrics"].number_at("stale"), 0);
  EXPECT_LT(outcome.stage("bolt")["metrics"].number_at("stale"), 0.01);
  EXPECT_GT(calls(outcome.profile("bolt-train")), 1000);
  EXPECT_THAT(shell("llvm-dis work/stages/autofdo/build/CMakeFiles/app.dir/work.c.o -o -"),
              testing::ContainsRegex("function_entry_count\", i64 [0-9]{3}"));
  const ElfFacts result = read_elf(outcome.binary("autofdo")).value_or(ElfFacts{});
  EXPECT_TRUE(result.has_line_tables() && !result.build_id.empty());
  EXPECT_TRUE(is_bolted(outcome.binary("install")));
  EXPECT_EQ(run().with_status("ran"), "");
}

TEST_F(SamplingTest, ARecipeCanTurnTheInlinersTuningOff) {
  const std::string option = "-inline-enable-cost-benefit-analysis";
  const auto plan = [&](const std::string& stages) {
    sample("autofdo", stages);
    return driver({"plan", "recipe.json"}).out;
  };
  EXPECT_THAT(plan(""), AllOf(HasSubstr("-mllvm " + option), HasSubstr("-plugin-opt=" + option)));
  const std::string off = plan(fmt::format(R"("autofdo": {{"flags": ["-mllvm", "{}=false"]}})", option));
  EXPECT_THAT(off, HasSubstr(option + "=false"));
  EXPECT_THAT(replace_all(off, option + "=false", ""), Not(HasSubstr(option)));
}

TEST_P(Sampling, AddressesAloneAreEnoughAndSaySo) {
  sample("autofdo-bolt", R"("train": {"method": "samples"}, "bolt-train": {"method": "samples"})");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome, {"no-branch-records"}));
  EXPECT_THAT(outcome.err, HasSubstr("warning[no-branch-records] in bolt-train: the samples hold no branch records, "
                                     "so BOLT will probably gain little"));
  EXPECT_THAT(shell("llvm-profdata show --sample " + outcome.profile("train").string()), HasSubstr("Function: work"));
  EXPECT_GT(outcome.stage("bolt")["metrics"]["optimized_functions"].count(), 0);
}

TEST_F(SamplingTest, WithoutBranchRecordsNothingIsBuilt) {
  sample("autofdo", R"("train": {"method": "branches"})");
  EXPECT_TRUE(stops(run({}, without_branch_records()), 3, "no-branch-records", R"("steps", "samples")"));
  // As perf does where there is no PMU: another event, and exit status 0.
  const Environment substituting = with_perf(
      R"(for word; do shift; case $word in -j|any|any,u) ;; cycles:u|cpu/*) set -- "$@" cpu-clock:u;; *) set -- "$@" "$word";; esac; done; exec $real "$@")");
  EXPECT_TRUE(stops(run({}, substituting), 3, "no-branch-records", "records cpu-clock"));
  EXPECT_FALSE(fs::exists(path("work")));
}

// No machine at hand has the hardware, so the sampler writes the file that perf would.
TEST_F(SamplingTest, HardwareRecordsArePreferredWhereThereAreAny) {
  sample(
      "autofdo-bolt",
      R"("train": {"budget": 1, "gates": {"min_samples": 100}}, "bolt-train": {"budget": 1, "gates": {"min_samples": 100}})");
  const Outcome outcome = run({}, with_perf(fmt::format(R"sh(
    test "$1" = record || exec $real "$@"
    while [ "$1" != -o ]; do shift; done
    file=$2
    while [ "$1" != -- ]; do shift; done; shift
    test "$1" = cat || exec {0} record -q -o "$file" -- "$@"
    "$@"
    stages=${{file%/*/collecting/*}}
    case $file in */bolt-train/*) build=$stages/autofdo/build;; *) build=$stages/baseline/build;; esac
    program=$build/probe; test -f "$program" || program=$build/app
    exec {0} record -q -o "$file" -- "$program" work 20000000)sh",
                                                        driver_program().string())));
  ASSERT_TRUE(passes(outcome));
  for (const char* stage : {"train", "bolt-train"})
    EXPECT_EQ(outcome.stage(stage)["metrics"]["method"].text(), "branches");
  EXPECT_GT(calls(outcome.profile("bolt-train")), 100);
}

// The probe watches its own clock, so this floor holds on a machine of any speed.
TEST_F(SamplingTest, TheRehearsalsProgramOutlastsManyTimeSlices) {
  shell(fmt::format("clang -O3 '{}/caches/probe/probe.c' -o probe", SOURCE_ROOT));
  const std::string times = shell(R"(LC_ALL=C bash -c 'TIMEFORMAT="%U %S"; time ./probe > /dev/null' 2>&1)");
  double seconds = 0;
  for (const auto part : split_words(times)) seconds += parse_real(part).value_or(0);
  EXPECT_GT(seconds, 0.09);
}

TEST_F(SamplingTest, AContainerThatForbidsPtraceOrPerfIsNamed) {
  sample("autofdo", R"("train": {"method": "steps"})");
  EXPECT_TRUE(stops(run_without("ptrace"), 3, "no-branch-records", "SYS_PTRACE"));
  sample("autofdo", R"("train": {"method": "samples"})");
  EXPECT_TRUE(stops(run_without("perf"), 3, "missing-tool", "perf_event_open is forbidden"));
}

TEST_F(SamplingTest, AnInstrumentedBuildIsRefusedInThePlan) {
  sample("autofdo", R"("baseline": {"instrument": "ir"})");
  EXPECT_TRUE(
      stops(driver({"plan", "recipe.json", "--json"}), 2, "invalid-recipe", "AutoFDO needs no instrumentation"));
}

TEST_F(SamplingTest, ARenamedBinaryOfAProjectWithoutBuildIdsIsStillMatched) {
  add_to_project(
      "target_link_options(app PRIVATE -Wl,--build-id=none)\ntarget_compile_options(app PRIVATE -g -Werror)");
  sample(
      "autofdo", R"("train": {"method": "steps"})",
      R"({"repeatable": true, "shell": "cp \"$PGO_BINARY\" \"$PGO_SCRATCH/other\" && \"$PGO_SCRATCH/other\" work 40000000"})");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome, {"flags-overridden"}));
  // The project's -g was not cut down to line tables.
  EXPECT_THAT(shell("llvm-dwarfdump " + outcome.binary("autofdo").string()), HasSubstr("DW_TAG_variable"));
}

TEST_F(SamplingTest, ServersDaemonsAndLibrariesAreSampled) {
  write("CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)\nproject(sample C)\nadd_library(core SHARED work.c)\n"
        "add_executable(app app.c server.c)\ntarget_link_libraries(app core)\n");
  for (const std::string method : {"steps", "samples"}) {
    lean_recipe(
        "autofdo",
        R"({"project": {"optimize": ["core"]}, "stages": {"autofdo": null, "train": {"gates": {"min_samples": 50}}}, "workloads": {"train": [
        {"name": "server", "serve": ["${binary}", "serve", "0", "${scratch}/port"], "ready": {"log": "listening"}, "stop": "KILL",
         "client": ["${binary}", "ask", "30000000", "${scratch}/port"]},
        {"name": "daemon", "run": ["${binary}", "daemon", "30000000"], "weight": 9}]}})");
    const Outcome outcome = run({"--set", "METHOD=" + method});
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    const auto& cases = outcome.stage("train")["metrics"]["cases"].items();
    EXPECT_GT(cases.at(0)["samples"].count(), 20) << method;
    EXPECT_GT(cases.at(1)["share"].number(), 0.6) << method;
  }
}

TEST_F(SamplingTest, AShortWorkloadIsRepeatedOnlyWhereThatIsSafe) {
  const auto runs = [&](const std::string& workload, const std::string& more = "") {
    sample(
        "autofdo",
        fmt::format(R"("autofdo": null, "train": {{"method": "samples", "gates": {{"min_samples": false}}{}}})", more),
        workload);
    return run().stage("train")["metrics"]["cases"].items().at(0)["runs"].count();
  };
  const std::string direct = R"({"run": ["${binary}", "work", "9000000"]})";
  EXPECT_GT(runs(direct), 3);
  EXPECT_EQ(runs(direct, R"(, "budget": 0)"), 1);
  EXPECT_EQ(runs(R"({"shell": "\"$PGO_BINARY\" work 9000000 >> ledger"})"), 1);
  EXPECT_EQ(split_lines(read_file(path("ledger"))).size(), 1);
}

TEST_F(SamplingTest, CreateLlvmProfCanConvert) {
  sample("autofdo", R"("train": {"method": "steps", "converter": "create_llvm_prof"})");
  const Outcome outcome = run();
  ASSERT_TRUE(passes(outcome));
  EXPECT_THAT(read_file(path("work/commands.sh")), HasSubstr("create_llvm_prof --binary="));
  EXPECT_THAT(shell("llvm-profdata show --sample " + outcome.profile("train").string()), HasSubstr("Function: work"));
}

TEST_F(SamplingTest, AConverterThatWritesNothingStopsTheRun) {
  copy_toolchain();
  replace_tool("llvm-profgen",
               R"(case "$*" in */app\ *) for word; do :; done; : > "${word#*=}"; exit 0;; esac; exec $real "$@")");
  sample("autofdo", R"("train": {"method": "steps"})");
  const Outcome outcome = run();
  EXPECT_TRUE(stops(outcome, 4, "empty-profile", "llvm-profgen made an empty profile"));
  EXPECT_EQ(outcome.with_status("skipped"), "autofdo");
}

}  // namespace
}  // namespace pgo
