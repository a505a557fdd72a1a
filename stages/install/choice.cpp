#include "stages/install/choice.hpp"

#include <algorithm>

namespace pgo {
namespace {

// A smaller difference would make nightly builds flip between two stages.
constexpr double least_loss = 0.01;

std::string figures_of(const Speedup& speedup) {
  return fmt::format("{:.3f}x (95%: {:.3f} to {:.3f})", speedup.ratio, speedup.low, speedup.high);
}

Speedup inverse_of(const Speedup& speedup) { return {1 / speedup.ratio, 1 / speedup.high, 1 / speedup.low}; }

Finding about(const std::string& stage, Finding finding) {
  finding.side = stage;
  return finding;
}

std::optional<Finding> rejection_of(const std::string& stage, const GatedMeasurement& evidence) {
  const auto& [measurement, gates] = evidence;
  const MeasuredSide* side = measurement.find(stage);
  const auto difference = std::ranges::find(measurement.output_findings, stage, &Finding::side);
  // One that has no times has failed the workload.
  if (difference != measurement.output_findings.end() && (gates.needs_same_output || side == nullptr))
    return *difference;
  const bool is_reference = !measurement.sides.empty() && measurement.reference().stage == stage;
  if (const Speedup gain = side != nullptr ? side->speedup : Speedup{};
      gates.min_speedup && (side != nullptr || is_reference) && gain.low < *gates.min_speedup) {
    return about(stage, error(codes::below_speedup,
                              fmt::format("{} has a speed-up of {}; min_speedup is {}", stage, figures_of(gain),
                                          *gates.min_speedup),
                              "Train on work that is like the benchmark's, or lower the gate."));
  }
  if (side == nullptr || !gates.max_slowdown) return std::nullopt;
  const auto losses = measurement.losses_of(*side, *gates.max_slowdown);
  if (losses.empty()) return std::nullopt;
  return about(stage, error(codes::below_speedup,
                            fmt::format("{} is slower than {} on {}: {}", stage, measurement.reference().stage,
                                        losses[0].name, figures_of(losses[0].speedup)),
                            "Train on work like that case's too. To accept the loss, raise the benchmark's gate "
                            "max_slowdown, or set it to false."));
}

// A side that left early is passed over on its estimate alone, which is too little to call it slower.
bool is_unproven(const Finding& rejection, const Measurement& measurement) {
  const MeasuredSide* side = measurement.find(rejection.side);
  return rejection.is(codes::below_speedup) && side != nullptr && measurement.has_left_early(*side);
}

// A side that left early was denied the rounds for a narrow interval, so its worst round stands for the lower end.
Speedup gain_of_a_stand_in(const Measurement& measurement, const MeasuredSide& side) {
  Speedup gain = measurement.gain_of(side);
  if (!measurement.has_left_early(side)) return gain;
  const std::vector<double> own = measurement.costs(side);
  const std::vector<double> reference = measurement.costs(measurement.reference());
  double worst = gain.ratio;
  for (size_t round = 0; round < own.size(); ++round) worst = std::min(worst, reference[round] / own[round]);
  gain.low = std::max(gain.low, worst);
  return gain;
}

class Contest {
 public:
  Contest(const Preferences& preferences, const std::vector<GatedMeasurement>& evidence)
      : preferences_(preferences), evidence_(evidence) {}

  // Why the stage is not the one to take among `rivals`; empty if it is.
  std::string objection_to(const std::string& stage, const Strings& rivals) const {
    if (std::string defeat = defeat_of(stage, rivals); !defeat.empty()) return defeat;
    if (stage == preferences_.earlier_winner || !preferences_.must_beat.contains(stage)) return "";
    for (const auto& rival : preferences_.must_beat.at(stage)) {
      const auto speedup = has(rivals, rival) && !fell_behind(rival, stage) ? compare(rival, stage) : std::nullopt;
      if (speedup && !is_a_defeat(*speedup))
        return fmt::format("{} is not measurably faster than {}: {}", stage, rival,
                           figures_of(compare(stage, rival).value_or(Speedup{})));
    }
    return "";
  }

  std::string best_of(const Strings& stages) const {
    const auto holds = [&](const std::string& stage) {
      return has(stages, stage) && objection_to(stage, stages).empty();
    };
    if (holds(preferences_.earlier_winner)) return preferences_.earlier_winner;
    if (const auto best = std::ranges::find_if(stages, holds); best != stages.end()) return *best;
    // BOLT's result may beat the plain build, while the build between them is too noisy to tell from either.
    const auto beater = std::ranges::find_if(stages, [&](const std::string& stage) {
      return defeat_of(stage, stages).empty() && !defeat_of(stages.at(0), {stage}).empty();
    });
    // Each may have lost in some benchmark.
    return beater == stages.end() ? stages.at(0) : *beater;
  }

 private:
  // Empty if none of the rivals has beaten it.
  std::string defeat_of(const std::string& stage, const Strings& rivals) const {
    for (const auto& rival : rivals) {
      if (fell_behind(stage, rival)) return fmt::format("{} fell behind {} in the first rounds", stage, rival);
      const auto speedup = fell_behind(rival, stage) ? std::nullopt : compare(stage, rival);
      if (speedup && is_a_defeat(*speedup))
        return fmt::format("{} is slower than {}: {}", stage, rival, figures_of(*speedup));
    }
    return "";
  }

  static bool is_a_defeat(const Speedup& speedup) {
    return verdict_on(speedup) == Verdict::slower && speedup.ratio < 1 - least_loss;
  }

  // It left a benchmark in which the rival went on.
  bool fell_behind(const std::string& stage, const std::string& rival) const {
    return std::ranges::any_of(evidence_, [&](const GatedMeasurement& each) {
      const MeasuredSide* own = each.measurement.find(stage);
      const MeasuredSide* other = each.measurement.find(rival);
      return own != nullptr && other != nullptr && own->seconds.size() < other->seconds.size();
    });
  }

  // From the benchmark that is hardest on the stage. Nothing if none has timed both well enough.
  std::optional<Speedup> compare(const std::string& stage, const std::string& rival) const {
    std::optional<Speedup> worst;
    for (const auto& [measurement, gates] : evidence_) {
      const auto own = std::ranges::find(measurement.sides, stage, &MeasuredSide::stage);
      const auto other = std::ranges::find(measurement.sides, rival, &MeasuredSide::stage);
      if (own == measurement.sides.end() || other == measurement.sides.end() || measurement.is_too_short()) continue;
      // The luckiest of several rivals must not pass for faster than the reference.
      const Speedup speedup = own == measurement.sides.begin() ? inverse_of(gain_of_a_stand_in(measurement, *other))
                                                               : measurement.speedup_of(*own, *other);
      if (!worst || speedup.high < worst->high) worst = speedup;
    }
    return worst;
  }

  const Preferences& preferences_;
  const std::vector<GatedMeasurement>& evidence_;
};

}  // namespace

InstallChoice choose_stage(const Preferences& preferences, const std::vector<GatedMeasurement>& evidence) {
  InstallChoice choice;
  Strings open = preferences.stages;
  for (const auto& each : evidence) {
    std::erase_if(open, [&](const std::string& stage) {
      const auto rejection = rejection_of(stage, each);
      if (rejection && !is_unproven(*rejection, each.measurement)) choice.rejections.push_back(*rejection);
      return rejection.has_value();
    });
  }
  const Contest contest(preferences, evidence);
  if (!open.empty() && contest.best_of(open) != open[0]) choice.reason = contest.objection_to(open[0], open);
  while (!open.empty()) std::erase(open, choice.order.emplace_back(contest.best_of(open)));
  return choice;
}

}  // namespace pgo
