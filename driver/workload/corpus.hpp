// The key "each", which makes a case of every file of a corpus.
#pragma once

#include "driver/workload/workload.hpp"

namespace pgo {

// `pattern` is the case as `fields` has it. Without the key, that is the only one.
std::vector<Case> cases_for_each_file(const Case& pattern, const Fields& fields);

// Some files of a large corpus in "train", if a stage wants the workload "test" and the recipe has none. Else empty.
Workload held_back_workload(const Fields& stage);
// Those files stand in for a missing "test". It may be empty.
Workload read_test_workload(const Fields& stage, const std::string& name);

}  // namespace pgo
