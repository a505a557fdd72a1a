// The report's pictures, as SVG that takes its colours from the page. Empty if there is nothing to show.
#pragma once

#include "driver/engine/result.hpp"

namespace pgo {

// Of a benchmark: each round's ratio as a dot, under the estimate and its interval.
std::string speedup_chart(const Measurement& measurement);
// Of one side of a benchmark: each case with its interval, the worst first.
std::string case_chart(const Measurement& measurement, const MeasuredSide& side);
// Of a tune stage's "results": what each lever gave, with its interval.
std::string lever_chart(const Json& results);

std::string timeline_chart(const RunResult& result);

}  // namespace pgo
