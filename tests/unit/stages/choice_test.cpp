#include "stages/install/choice.hpp"

#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

std::string chosen(const Strings& candidates, double baseline, double pgo, double bolt) {
  const auto side = [](const char* name, double seconds) { return MeasuredSide{name, std::vector(10, seconds)}; };
  return choose_stage(candidates, {{{side("baseline", baseline), side("pgo", pgo), side("bolt", bolt)}, {}}}).stage;
}

TEST(InstallChoice, IsTheFirstCandidateThatNoOtherBeats) {
  EXPECT_EQ(chosen({"baseline", "pgo", "bolt"}, 1, 0.8, 0.799), "pgo");
  EXPECT_EQ(chosen({"baseline", "pgo", "bolt"}, 1, 0.8, 0.7), "bolt");
  EXPECT_EQ(chosen({"bolt", "pgo", "baseline"}, 1, 0.8, 0.804), "bolt");
  EXPECT_EQ(chosen({"bolt", "pgo", "baseline"}, 1, 0.8, 0.9), "pgo");
  EXPECT_EQ(chosen({"bolt", "pgo", "baseline"}, 1, 1.1, 1.1), "baseline");
}

TEST(InstallChoice, IgnoresOtherStagesAndWorkloadsThatAreTooShort) {
  EXPECT_EQ(chosen({"bolt", "pgo"}, 0.5, 0.8, 0.8), "bolt");
  EXPECT_EQ(chosen({"bolt", "pgo"}, 0.001, 0.001, 0.002), "bolt");
}

}  // namespace
}  // namespace pgo
