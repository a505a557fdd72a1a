#include "stages/benchmark/diagnosis.hpp"

#include <gtest/gtest.h>

namespace pgo {
namespace {

Findings findings_for_gains(double baseline, double pgo, double bolt) {
  Measurement measurement;
  for (const auto& [stage, ratio] : {std::pair{"as-is", 1.0}, {"baseline", baseline}, {"pgo", pgo}, {"bolt", bolt}})
    measurement.sides.push_back(
        {.stage = stage, .speedup = {.ratio = ratio, .low = ratio - 0.01, .high = ratio + 0.01}});
  return diagnose_gain(measurement, {}, 10, "baseline");
}

TEST(SmallGain, IsNotedOnlyIfNoOptimizedBuildGainsMuch) {
  EXPECT_EQ(findings_for_gains(1.0, 1.2, 1.0).size(), 0);
  EXPECT_EQ(findings_for_gains(1.0, 1.0, 1.2).size(), 0);
  EXPECT_EQ(findings_for_gains(1.0, 1.02, 1.02).size(), 1);
  EXPECT_EQ(findings_for_gains(1.2, 1.02, 1.02).size(), 1);
}

}  // namespace
}  // namespace pgo
