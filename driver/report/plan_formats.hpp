// A plan as text, as JSON and as a Graphviz drawing.
#pragma once

#include "driver/engine/result.hpp"
#include "driver/report/style.hpp"

namespace pgo {

std::string format_plan(const Plan& plan, const Style& style);
Json plan_json(const Plan& plan);
std::string plan_dot(const Plan& plan);

}  // namespace pgo
