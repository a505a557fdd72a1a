// What may explain why a run goes differently on two machines. Nothing here names the machine or its user.
#pragma once

#include "driver/engine/result.hpp"

namespace pgo {

// A text for each label.
Json machine_facts(const RunResult& result);

}  // namespace pgo
