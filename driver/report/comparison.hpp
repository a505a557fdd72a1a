// Several runs side by side.
#pragma once

#include "driver/report/history.hpp"
#include "driver/report/style.hpp"

namespace pgo {

std::string format_comparison(const std::vector<PastRun>& runs, const Style& style);
Json comparison_json(const std::vector<PastRun>& runs);

}  // namespace pgo
