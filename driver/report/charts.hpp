// The report's pictures, as SVG that takes its colours from the page. Empty if there is nothing to show.
#pragma once

#include "driver/engine/result.hpp"

namespace pgo {

struct IntervalRow {
  std::string name;
  Speedup gain;
  std::string remark;
  std::vector<double> rounds = {};  // their ratios
};

std::string interval_chart(const std::vector<IntervalRow>& rows, const std::string& caption, double row_height = 24);
// Of a benchmark: each round's ratio as a dot, under the estimate and its interval.
std::string speedup_chart(const Measurement& measurement);
// Of one side of a benchmark: each case with its interval, the worst first.
std::string case_chart(const Measurement& measurement, const MeasuredSide& side);

std::string timeline_chart(const RunResult& result);

}  // namespace pgo
