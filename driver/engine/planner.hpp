#pragma once

#include "driver/engine/result.hpp"
#include "driver/engine/session.hpp"

namespace pgo {

// What a run would do, and why. Runs nothing that the recipe names, and writes nothing.
Plan make_plan(Session& session);

}  // namespace pgo
