// The key "each", which makes a case of every file of a corpus.
#pragma once

#include "driver/workload/workload.hpp"

namespace pgo {

// `pattern` is the case as `fields` has it. Without the key, that is the only one.
std::vector<Case> cases_for_each_file(const Case& pattern, const Fields& fields);

}  // namespace pgo
