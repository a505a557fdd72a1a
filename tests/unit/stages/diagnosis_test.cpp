#include "stages/benchmark/diagnosis.hpp"

#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

Findings findings_for_gains(double baseline, double pgo, double bolt) {
  Measurement measurement;
  for (const auto& [stage, ratio] : {std::pair{"as-is", 1.0}, {"baseline", baseline}, {"pgo", pgo}, {"bolt", bolt}})
    measurement.sides.push_back(
        {.stage = stage, .speedup = {.ratio = ratio, .low = ratio - 0.01, .high = ratio + 0.01}});
  return diagnose_gain(measurement, {}, {10}, "baseline");
}

TEST(SmallGain, IsNotedOnlyIfNoOptimizedBuildGainsMuch) {
  EXPECT_EQ(findings_for_gains(1.0, 1.2, 1.0).size(), 0);
  EXPECT_EQ(findings_for_gains(1.0, 1.0, 1.2).size(), 0);
  EXPECT_EQ(findings_for_gains(1.0, 1.02, 1.02).size(), 1);
  EXPECT_EQ(findings_for_gains(1.2, 1.02, 1.02).size(), 1);
}

TEST(SmallGain, AServerThatIsSlowToStopIsNamedAsTheCauseOfNoise) {
  const Measurement measurement{{{"own", {1, 1, 1}}, {"new", {1, 1, 1}, {}, {1, 0.8, 1.25}}}, {}};
  EXPECT_THAT(diagnose_gain(measurement, {}, {60, 0.3, 2}, "").at(0).fix, HasSubstr(R"("stop": "KILL")"));
  EXPECT_THAT(diagnose_gain(measurement, {}, {60, 0.3, 0.01}, "").at(0).fix, HasSubstr("--budget"));
}

}  // namespace
}  // namespace pgo
