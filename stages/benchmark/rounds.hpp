// Turns the runs of a benchmark's rounds into a measurement, and says when there have been enough.
#pragma once

#include "driver/model/measurement.hpp"
#include "driver/workload/job_ledger.hpp"

namespace pgo {

// `results` are by side. One without cases has left.
void add_round(const std::vector<WorkloadResult>& results, const Workload& workload, Measurement& measurement);

// A short case is noisier than the total, and may still hide a loss when that is settled.
bool has_a_case_in_doubt(const Measurement& measurement);
// Whether the fastest side is known, with its gain and the verdict on each of its cases.
bool has_a_clear_winner(const Measurement& measurement, double precision);

// Whether the winner of an earlier run still gains, with no loss and no challenger. That takes fewer rounds than a
// race.
bool confirms(const Measurement& measurement, const std::string& earlier_winner, double precision);

struct Standing {
  double share_of_budget_spent = 0;
  double precision = 0;
  // By side: it is worth having only if it is clearly the fastest, as BOLT's rewriting is.
  std::vector<bool> must_be_clearly_faster;
  // It leaves only if it has lost.
  std::string earlier_winner = {};
};

// The rivals on which further rounds would be wasted: those that have lost, and where the budget cannot settle the gain
// of each, those that are behind.
std::vector<size_t> sides_that_leave(const Measurement& measurement, const Standing& standing);

// Whether these times of one build vary too much for so many rounds to settle a gain.
bool drowns_a_gain(const std::vector<double>& seconds, double rounds);
// Whether the same rounds by processor time tell what the wall clock cannot.
bool processor_time_tells_more(const Measurement& by_wall, const Measurement& by_processor);

}  // namespace pgo
