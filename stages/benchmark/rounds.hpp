// Turns the runs of a benchmark's rounds into a measurement, and says when there have been enough.
#pragma once

#include "driver/model/measurement.hpp"
#include "driver/workload/job_ledger.hpp"

namespace pgo {

// `results` are by side.
void add_round(const std::vector<WorkloadResult>& results, const Workload& workload, Measurement& measurement);

// A short case is noisier than the total, and may still hide a loss when that is settled.
bool has_a_case_in_doubt(const Measurement& measurement);
// Whether the fastest side is known, with its gain and the verdict on each of its cases.
bool has_a_clear_winner(const Measurement& measurement, double precision);

// Whether the same rounds by processor time tell what the wall clock cannot.
bool processor_time_tells_more(const Measurement& by_wall, const Measurement& by_processor);

}  // namespace pgo
