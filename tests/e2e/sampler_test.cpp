// Software branch records: what they say must be true, and the program must not notice them.
#include <csignal>

#include "tests/support/driver_test.hpp"

namespace pgo {
namespace {

class Sampler : public DriverTest {
 protected:
  void SetUp() override {
    DriverTest::SetUp();
    shell(fmt::format("clang -O2 -g -Wl,-q {}/tests/projects/traced/traced.c -lm -o traced", SOURCE_ROOT));
  }

  Outcome record(const Strings& command) const {
    Strings arguments{"record", "-q", "-o", "perf.data", "--"};
    append(arguments, command);
    return driver(arguments);
  }

  // By perf's own reading of the file.
  double branches_into(const std::string& function) const {
    return parse_real(
               trim(shell(fmt::format("perf script -F brstacksym | tr ' ' '\\n' | grep -c '/{}+0x0/'", function))))
        .value_or(0);
  }
};

class Undisturbed : public Sampler, public testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(Sampler, Undisturbed,
                         testing::Values("threads", "forks", "signals", "blocking", "mixed", "faults", "crash",
                                         "status"),
                         [](const auto& each) { return std::string(each.param); });

TEST_P(Undisturbed, EndsAsItDoesUntraced) {
  const Outcome plain = execute({"./traced", GetParam()});
  const Outcome traced = record({"./traced", GetParam()});
  EXPECT_TRUE(plain.status != 0 || !plain.out.empty());
  EXPECT_EQ(traced.status, plain.status);
  EXPECT_EQ(traced.out, plain.out);
  EXPECT_EQ(traced.err, plain.err);
  EXPECT_GT(driver({"check", "perf.data", "--json"}).json["metrics"]["samples"].count(), 3);
}

TEST_F(Sampler, RecordsTheOddsOfABranch) {
  ASSERT_EQ(record({"./traced", "odds", "100000000"}).status, 0);
  const double rare = branches_into("rare");
  EXPECT_NEAR(rare / (rare + branches_into("common")), 0.3, 0.03);
}

TEST_F(Sampler, SamplesInProportionToProcessorTime) {
  ASSERT_EQ(record({"./traced", "shares"}).status, 0);
  const Json hottest = driver({"check", "perf.data", "--binary", "traced", "--json"}).json["metrics"]["hottest"];
  EXPECT_EQ(hottest.items().at(0)["name"].text(), "long_work");
  EXPECT_NEAR(hottest.items().at(0)["share"].number(), 0.75, 0.15);
}

TEST_F(Sampler, ForecastsAgreeWithTheProcessor) {
  shell(fmt::format("clang -O2 -mavx2 {}/tests/projects/traced/traced.c -lm -o avx", SOURCE_ROOT));
  for (const std::string& command : Strings{"./traced mixed", "./traced doubles", "./avx doubles", "./traced others",
                                            "./avx others", "./traced odds 50000000", "clang -O2 -c app.c"}) {
    shell(fmt::format("rm -f totals; {}/pgo-sampler perf.data 3 0 verify totals {}", BUILD_ROOT, command));
    const Json totals = load_json(path("totals"));
    // How many there are depends on the machine's load.
    EXPECT_GT(totals["bursts"].count(), 0) << command;
    EXPECT_EQ(totals["mispredicted"].count(), 0) << command;
  }
}

TEST_F(Sampler, ForecastsGoThroughVectorCodeWithoutSteps) {
  for (const char* manner : {"mixed", "doubles", "others"}) {
    shell(fmt::format("rm -f totals; {}/pgo-sampler perf.data 1 0 forecast totals ./traced {}", BUILD_ROOT, manner));
    const Json totals = load_json(path("totals"));
    EXPECT_EQ(totals["steps"].count(), 0) << manner;
    EXPECT_GT(totals["branches"].count(), 28 * totals["bursts"].count()) << manner;
  }
}

TEST_F(Sampler, IfItDiesTheProgramRunsOn) {
  for (const char* delay : {"0.15", "0.2", "0.25"}) {
    shell(fmt::format(
        "{}/pgo-sampler perf.data 1 0 forecast totals ./traced odds 150000000 > out & sleep {}; kill -KILL $! || true\n"
        "for _ in $(seq 300); do test -s out && break; sleep 0.1; done; sleep 0.1",
        BUILD_ROOT, delay));
    EXPECT_EQ(read_file(path("out")), shell("./traced odds 150000000"));
  }
}

TEST_F(Sampler, KeepsAFileThatIsNoRecording) {
  const Outcome outcome = driver({"record", "-o", "app.c", "--", "true"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(read_file(path("app.c")), HasSubstr("int main"));
}

class SamplerAndTools : public Sampler, public testing::WithParamInterface<int> {
 protected:
  SamplerAndTools() { llvm_ = GetParam(); }
};
RUN_ON_EACH_LLVM(SamplerAndTools);

TEST_P(SamplerAndTools, ReadTheFileAsItIs) {
  ASSERT_EQ(record({"./traced", "odds", "50000000"}).status, 0);
  EXPECT_THAT(shell("perf buildid-list"),
              HasSubstr(std::string(trim(shell("llvm-readelf -n traced | awk '/Build ID/ { print $3 }'")))));
  const std::string log = shell("perf2bolt -p perf.data -o out.fdata traced 2>&1");
  EXPECT_LT(parse_real(between(between(log, "traces mismatching", "\n"), "(", "%"))
                .value_or(contains(log, "function contents: 0") ? 0 : 100),
            1)
      << log;
  EXPECT_GT(calls(path("out.fdata"), "common"), calls(path("out.fdata"), "rare"));
  EXPECT_THAT(shell("llvm-profgen --perfdata=perf.data --binary=traced --format=text --output=out.txt && cat out.txt"),
              HasSubstr(" rare:"));
}

}  // namespace
}  // namespace pgo
