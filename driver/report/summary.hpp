// A finished run, in words.
#pragma once

#include "driver/engine/result.hpp"
#include "driver/report/style.hpp"

namespace pgo {

// "1.22x faster (95%: 1.19 to 1.25)", or another verdict in front of the estimate.
std::string describe_speedup(const Speedup& speedup);
// With three digits, which `format_seconds` would not keep.
std::string format_run_time(double seconds);

// The comparison that sums up a run: that of the installed stage, or else of the last stage in its last benchmark.
struct Headline {
  const Measurement& measurement;
  const MeasuredSide& side;
};
std::optional<Headline> headline_of(const RunResult& result);
// "1,204 of 2,911 functions, 3,400,000 counts"
std::string describe_coverage(const Coverage& coverage);
// The run's last measurement that compared the stage; null if there is none.
const Measurement* measurement_of(const RunResult& result, const std::string& stage);
// What a stage's metrics come to, in a few words.
std::string describe_outcome(const StageResult& stage);
// Empty if no benchmark timed the stage.
std::string describe_gain(const RunResult& result, const std::string& stage);
// One line: done, failed or under way.
std::string describe_verdict(const RunResult& result);

// The table of stages, the verdict, and where the result is.
std::string format_summary(const RunResult& result, const Style& style);

}  // namespace pgo
