// Which of several stages is installed.
#pragma once

#include "driver/model/measurement.hpp"

namespace pgo {

struct InstallChoice {
  std::string stage;
  // Why it is not the first candidate; empty if it is.
  std::string reason = {};
};

// The first of the candidates that no other measurably beats.
InstallChoice choose_stage(const Strings& candidates, const std::vector<Measurement>& measurements);

}  // namespace pgo
