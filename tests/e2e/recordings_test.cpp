// Recordings that were made without the driver, in each form that they travel in.
#include "driver/tools/perf.hpp"
#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

class Recordings : public DriverTest {
 protected:
  void compile(const std::string& name, const std::string& flags = "") const {
    shell(
        fmt::format("clang -O2 -gline-tables-only -fdebug-info-for-profiling -fuse-ld=lld -Wl,-q,--build-id=sha1 {} "
                    "app.c work.c server.c -o {}",
                    flags, name));
  }
  void perf_record(const std::string& command = "./app work 100000000", const std::string& options = "") const {
    shell(fmt::format("perf record -N -q -F 10000 -e cpu-clock:u {} -o perf.data -- {}", options, command));
  }
  Outcome check(const std::string& file, const std::string& binary = "app") const {
    return driver({"check", file, "--binary", binary, "--json"});
  }
  uint64_t samples(const std::string& file) const { return check(file).json["metrics"]["samples"].count(); }

  void import(const std::string& file, const std::string& purpose = "autofdo",
              const std::string& binary = "app") const {
    const std::string user =
        purpose == "bolt" ? R"("plain": {"kind": "build"}, "use": {"kind": "bolt", "of": "plain", "profile": "field"})"
                          : R"("use": {"kind": "build", "profile": "field", "gates": {"max_stale": 0.9}})";
    write("recipe.json", fmt::format(R"({{"version": 1, "project": {{"targets": ["app"]}}, "stages": {{
        "field": {{"kind": "import", "for": "{}", "files": ["{}"], "binaries": ["{}"], "gates": {{"min_samples": 100}}}}, {}}}}})",
                                     purpose, file, binary, user));
  }
};

TEST_F(Recordings, LastWeeksPerfTextServesChangedSourceWithoutPerf) {
  compile("app");
  perf_record();
  ASSERT_EQ(driver({"convert", "perf.data", "-o", "week.perftext"}).status, 0);
  shell("mv app app-1.0 && rm perf.data && mkdir bin && ln -s /usr/bin/* bin && rm bin/perf*");
  import("week.perftext", "autofdo", "app-1.0");
  const Environment no_perf{{"PATH", path("bin")}};
  const Outcome same = run({}, no_perf);
  ASSERT_TRUE(passes(same, {"no-branch-records"}));
  EXPECT_EQ(same.stage("use")["metrics"].number_at("stale"), 0);

  edit("work.c", "mix(", "blend(");
  edit("work.c", "= mix;", "= blend;");
  double share_of_mix = 0;
  for (const auto& function : same.stage("field")["metrics"]["hottest"].items()) {
    if (function["name"].text() == "mix") share_of_mix = function["share"].number();
  }
  EXPECT_GT(share_of_mix, 0);
  EXPECT_NEAR(run({}, no_perf).stage("use")["metrics"].number_at("stale"), share_of_mix, 0.001);
}

TEST_F(Recordings, LinesThatMovedWithinAFunctionAreStale) {
  compile("app");
  ASSERT_EQ(driver({"record", "--", "./app", "work", "30000000"}).status, 0);
  edit("work.c", "unsigned sum = 1;", "unsigned sum = 1;\n\n\n");
  import("perf.data");
  const Json metrics = run().stage("use")["metrics"];
  EXPECT_GT(metrics.number_at("stale"), 0.05);
  EXPECT_EQ(metrics["stale_functions"].items().at(0)["name"].text(), "work");
}

TEST_F(Recordings, TwentyParallelProcessesLoseNoSample) {
  compile("app", "-pie -fPIE");
  perf_record("sh -c 'for _ in $(seq 10); do ./app work 10000000 & ./app children 3000000 & done; wait'");
  const auto truth = parse_real(trim(shell("perf script -F ip,dso | grep -c '/app)'"))).value_or(0);
  EXPECT_GT(truth, 1000);
  shell(fmt::format("{} convert perf.data; perf script --show-mmap-events --show-task-events > script.txt",
                    driver_program().string()));
  for (const char* file : {"perf.data", "perf.perftext", "script.txt"})
    EXPECT_NEAR(static_cast<double>(samples(file)), truth, truth / 100) << file;
}

TEST_F(Recordings, ALongOneIsReadInPartsWhileTheProgramRuns) {
  compile("app");
  Progress silent;
  Runner runner(path("logs"), silent, 1);
  size_t all = 0;
  size_t placed = 0;
  const SampleVisitor count = [&](const AddressSpaces& spaces, const Sample& sample) {
    ++all;
    if (spaces.find(sample.pid, sample.time, sample.address) != nullptr) ++placed;
  };
  perf::Recording recording(runner, perf::probe_samples().event.value_or(perf::Event{}), 1, path(), "100K");
  Process app({{"./app", "work", "4000000000"}, {}, path()}, path("app.log"));
  while (all == 0 && !app.exited()) {
    Process::wait({&app}, 0.1);
    recording.drain(count);
  }
  const size_t in_first_part = all;
  Process::wait({&app}, 0.5);
  recording.finish(count);
  EXPECT_GT(in_first_part, 0);
  EXPECT_GT(all, in_first_part);
  EXPECT_GT(placed, all - (all / 100) - 1);
}

TEST_F(Recordings, CompressedPipedAndCallGraphFilesAreRead) {
  compile("app");
  for (const char* options : {"-z", "-g", "--call-graph dwarf,64"}) {
    perf_record("./app work 30000000", options);
    EXPECT_GT(samples("perf.data"), 100) << options;
  }
  shell("perf record -q -F 10000 -e cpu-clock:u -o - -- sh -c './app work 30000000 > /dev/null' > piped.data");
  EXPECT_GT(samples("piped.data"), 100);
}

TEST_F(Recordings, EachFaultHasItsOwnFinding) {
  compile("app");
  perf_record();
  shell("head -c 9000 perf.data > cut.data");
  EXPECT_TRUE(stops(check("cut.data"), 4, "corrupt-profile", "cut short"));
  EXPECT_EQ(driver({"convert", "cut.data"}).status, 4);
  EXPECT_THAT(codes_of(check("perf.data").findings()), Contains("no-branch-records"));

  compile("app", "-O1");
  EXPECT_TRUE(stops(check("perf.data"), 4, "build-id-mismatch", "the very file"));
  compile("app", "-fprofile-generate");
  EXPECT_TRUE(stops(check("perf.data"), 4, "unsuitable-binary", "instrumented"));

  compile("app", "-Wl,--build-id=none");
  perf_record();
  EXPECT_THAT(codes_of(check("perf.data").findings()), Contains("no-build-id"));
  shell("mv app renamed");
  EXPECT_TRUE(stops(check("perf.data", "renamed"), 4, "no-build-id", "--build-id"));

  compile("app", "-g0");
  perf_record();
  import("perf.data");
  EXPECT_TRUE(stops(run(), 4, "no-line-tables", "-gline-tables-only"));
  perf_record("./app work 20000000", "-F 200");
  const Outcome thin = check("perf.data");
  EXPECT_TRUE(stops(thin, 4, "thin-profile") || stops(thin, 4, "empty-profile")) << thin.err;
}

TEST_F(Recordings, TheEmptyProfileOfAConverterNeverReachesTheCompiler) {
  compile("app");
  perf_record();
  shell("create_llvm_prof --binary=app --profile=perf.data --out=app.prof --format=text 2> /dev/null");
  import("app.prof");
  const Outcome outcome = run();
  EXPECT_TRUE(stops(outcome, 4, "empty-profile", "without branch records"));
  EXPECT_EQ(outcome.with_status("skipped"), "use");
}

TEST_F(Recordings, PreAggregatedBranchesServeBolt) {
  compile("app", "-O3");
  shell(R"sh(at() { llvm-nm app | awk -v name=$1 '$3 == name { print $1 }'; }
    id=$(llvm-readelf -n app | awk '/Build ID/ { print $3 }')
    call=$(llvm-objdump -d app | awk '/call.*<counted>/ { sub(":", "", $1); print $1; exit }')
    echo "B $id:$call $id:$(at counted) 5000 0" > branches.txt)sh");
  import("branches.txt", "bolt");
  const Outcome outcome = run({"--until", "field"});
  ASSERT_TRUE(passes(outcome));
  EXPECT_EQ(calls(outcome.profile("field")), 5000);
}

TEST_F(Recordings, ASampleProfileIsCheckedAndImported) {
  compile("app");
  write("app.prof", "work:900000:10\n 2: 450000 counted:40000\ncounted:40000:40000\n 0: 40000\n");
  EXPECT_EQ(check("app.prof").json["kind"].text(), "sample");
  import("app.prof");
  EXPECT_TRUE(passes(run()));
  write("app.prof", "elsewhere:900000:10\n 2: 450000\n");
  edit("recipe.json", "0.9", "0.5");
  EXPECT_TRUE(stops(run(), 4, "stale-profile", "another program"));
}

TEST_F(Recordings, AProfileFromAnotherArchitectureIsAllowedWithANote) {
  shell(
      R"sh(clang --target=aarch64-linux-gnu -O2 -g -fuse-ld=lld -nostdlib -shared -Wl,--build-id=sha1 work.c -o arm.so
    id=$(llvm-readelf -n arm.so | awk '/Build ID/ { print $3 }')
    llvm-objdump -d --disassemble-symbols=work arm.so | awk -F: -v id=$id '/^ +[0-9a-f]+:/ { print "S " id ":" substr($1, match($1, /[^ ]/)) " 5000" }' > samples.txt)sh");
  import("samples.txt", "autofdo", "arm.so");
  const Outcome outcome = run();
  EXPECT_TRUE(passes(outcome, {"no-branch-records", "other-architecture"}));
  EXPECT_EQ(outcome.stage("use")["metrics"].number_at("stale"), 0);
}

}  // namespace
}  // namespace pgo
