#pragma once

#include "driver/engine/executor.hpp"

namespace pgo {

// Everything that can be checked without building: files, tools, the options' directories, and the machines.
Findings preflight(Session& session, const Executor& executor);

}  // namespace pgo
