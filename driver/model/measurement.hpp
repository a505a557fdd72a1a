// What a benchmark found.
#pragma once

#include <span>

#include "driver/findings/finding.hpp"
#include "driver/util/paired_timing.hpp"

namespace pgo {

// One of the trees that were timed.
struct MeasuredSide {
  std::string stage;
  std::vector<double> seconds = {};  // of each round
  Speedup speedup = {};              // over the reference
};

struct Measurement {
  // The first is the reference. There are none where nothing could be timed, as under an emulator.
  std::vector<MeasuredSide> sides;
  // Where the sides gave different output. A gate decides whether that matters.
  Findings output_findings;

  const MeasuredSide& reference() const { return sides.at(0); }
  std::span<const MeasuredSide> compared() const { return std::span(sides).subspan(sides.empty() ? 0 : 1); }
  // Null if the stage is not among the compared sides.
  const MeasuredSide* find(const std::string& stage) const;

  // A compared side's entry in the result.
  Json to_json(const MeasuredSide& side) const;
  void write(Json& metrics, Json& details) const;
  static Measurement read(const Json& metrics, const Json& details);
};

}  // namespace pgo
