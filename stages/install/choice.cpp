#include "stages/install/choice.hpp"

#include <algorithm>

namespace pgo {
namespace {

// A smaller loss would make nightly builds flip between two stages.
constexpr double least_loss = 0.01;

// How the stage loses to one of the rivals; empty if it does not.
std::string defeat_of(const std::string& stage, const Strings& rivals, const Measurement& measurement) {
  const auto own = std::ranges::find(measurement.sides, stage, &MeasuredSide::stage);
  if (own == measurement.sides.end() || measurement.is_too_short()) return "";
  for (const auto& rival : measurement.sides) {
    if (!has(rivals, rival.stage)) continue;
    const Speedup speedup = measurement.speedup_of(*own, rival);
    if (verdict_on(speedup) == Verdict::slower && speedup.ratio < 1 - least_loss)
      return fmt::format("{} is slower than {}: {:.3f}x (95%: {:.3f} to {:.3f})", stage, rival.stage, speedup.ratio,
                         speedup.low, speedup.high);
  }
  return "";
}

}  // namespace

InstallChoice choose_stage(const Strings& candidates, const std::vector<Measurement>& measurements) {
  std::string reason;
  for (const auto& candidate : candidates) {
    std::string defeat;
    for (const auto& measurement : measurements) {
      if (defeat.empty()) defeat = defeat_of(candidate, candidates, measurement);
    }
    if (defeat.empty()) return {candidate, reason};
    if (reason.empty()) reason = defeat;
  }
  // Every candidate lost in some benchmark, so the first one stays.
  return {candidates.at(0)};
}

}  // namespace pgo
