// The cure for a case on which the fastest candidate loses: the trainings take that case in.
#pragma once

#include "driver/model/measurement.hpp"
#include "driver/workload/notes.hpp"

namespace pgo {

// Notes the cases on which the last side has lost. Gives slower-case for new ones, and benchmark-on-training for those
// that were trained on already.
Findings note_slow_cases(const Measurement& measurement, double max_slowdown, const WorkloadNotes& notes);

}  // namespace pgo
