// In which order stages are tried for the install, by what the benchmarks found.
#pragma once

#include "driver/model/measurement.hpp"
#include "driver/model/offer.hpp"

namespace pgo {

struct GatedMeasurement {
  Measurement measurement;
  MeasurementOffer gates = {};
};

struct Preferences {
  // The first that no other measurably beats is taken.
  Strings stages;
  // A stage is passed over unless it measurably beats each of these.
  std::map<std::string, Strings> must_beat = {};
  // It stays for as long as no other measurably beats it, so that a noisy night changes nothing.
  std::string earlier_winner = {};
};

struct InstallChoice {
  // The best first. A later one is installed if those before it fail a check.
  Strings order = {};
  // Why the first of the preferences does not lead, if it was only outrun.
  std::string reason = {};
  // An error for each stage that is not to be installed at all. Its `side` names the stage.
  Findings rejections = {};
};

InstallChoice choose_stage(const Preferences& preferences, const std::vector<GatedMeasurement>& evidence);

}  // namespace pgo
