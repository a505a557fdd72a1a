// Runs a candidate once and compares it with the starting build. It must pass this before it is timed.
#pragma once

#include "driver/workload/jobs.hpp"
#include "stages/tune/levers.hpp"

namespace pgo {

struct TuningLimits {
  std::optional<uint64_t> memory;  // bytes, at the peak
  std::optional<uint64_t> size;    // bytes, of the optimized binaries together
};

struct VettingRequest {
  const BoundWorkload& bound;
  std::string score_pattern;
  const Tree& start;
  const Tree& candidate;
  std::string name;
  std::vector<const Lever*> levers;
  TuningLimits limits;
};

struct Vetting {
  // Why the candidate is out; empty if it is not.
  std::string objection = {};
  // It crashed, or its output differed.
  bool misbehaved = false;
  uint64_t peak_bytes = 0;
  uint64_t start_peak_bytes = 0;
};

// Throws if the start itself fails.
Vetting vet(const VettingRequest& request, const Workspace& workspace);

}  // namespace pgo
