// A finished run, in words.
#pragma once

#include "driver/engine/result.hpp"
#include "driver/report/style.hpp"

namespace pgo {

// "1.22x faster (95%: 1.19 to 1.25)", or "no measurable difference (...)".
std::string describe_speedup(const Speedup& speedup);
// "1,204 of 2,911 functions, 3,400,000 counts"
std::string describe_coverage(const Coverage& coverage);
// The run's last measurement that compared the stage; null if there is none.
const Measurement* measurement_of(const RunResult& result, const std::string& stage);
// What a stage's metrics come to, in a few words.
std::string describe_outcome(const RunResult& result, const StageResult& stage);
// One line: done, failed or under way.
std::string describe_verdict(const RunResult& result);

// The table of stages, the verdict, and where the result is.
std::string format_summary(const RunResult& result, const Style& style);

}  // namespace pgo
