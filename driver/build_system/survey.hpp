// What a first look at a CMake project shows.
#pragma once

#include "driver/tools/runner.hpp"
#include "driver/tools/toolchain.hpp"

namespace pgo {

struct Survey {
  std::string name;
  // The likeliest first: installed ones, and one named after the project.
  Strings programs;
  // Executables that look like tests, examples or benchmarks.
  Strings helpers;
  Strings shared_libraries;
  // Executables that a test runs.
  Strings tested;
  bool has_tests = false;
};

// Configures the project in `scratch`. Throws build-failed.
Survey survey_project(const fs::path& source, const std::map<std::string, std::string>& defines,
                      const Toolchain& toolchain, const fs::path& scratch, Runner& runner);

}  // namespace pgo
