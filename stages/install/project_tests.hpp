// Runs the project's own tests on the build that is about to be installed.
#pragma once

#include "driver/model/tree.hpp"
#include "driver/tools/workspace.hpp"

namespace pgo {

// output-differs, for tests that fail on `tree` and pass on the reference. Nothing if the project has no tests.
Findings run_project_tests(const Tree& tree, const Tree& reference, const std::string& reference_stage,
                           Json& statistics, const Workspace& workspace);

// From the log of ctest, `meson test` or Automake's `make check`.
std::set<std::string> failed_tests_in(std::string_view log);
// From any other log: the lines that tell of a failure or a crash, without the figures that change from run to run.
std::set<std::string> failures_told_in(std::string_view log);

}  // namespace pgo
