// On GitHub Actions, each stage's lines fold into a group, and findings become annotations.
#pragma once

#include "driver/report/display.hpp"

namespace pgo {

// GitHub drops a step's whole summary if it is over 1 MiB. `used` is what the step has written already.
std::string as_step_summary(std::string markdown, size_t used);

// For a run, on stderr. Elsewhere than on GitHub it is a plain Display.
std::unique_ptr<Display> make_display();

}  // namespace pgo
