// What a first look at a project shows.
#pragma once

#include "driver/build_system/build_spec.hpp"
#include "driver/tools/workspace.hpp"

namespace pgo {

struct SurveyedTarget {
  enum class Kind : uint8_t { program, shared_library, static_library };

  std::string name;
  std::string file_name = {};
  Kind kind = Kind::program;
  bool is_installed = false;
  // It looks like a test, an example, a benchmark or another project's code.
  bool is_helper = false;
  bool is_run_by_tests = false;
  // The project's libraries that it uses.
  Strings links = {};
};

struct Survey {
  std::string name;
  // The likeliest products first: installed ones, and one named after the project.
  std::vector<SurveyedTarget> targets = {};
  bool has_tests = false;
  TestSuite tests = {};
  // The CMake options that are off, and whose names suggest that they would build programs.
  Strings program_options = {};

  // Null if there is none.
  const SurveyedTarget* find(std::string_view target) const;
  Strings names(const std::function<bool(const SurveyedTarget&)>& fits) const;
};

// Configures the project in the workspace. It also builds it, if nothing else shows what it links.
// Throws build-failed.
Survey survey_project(const BuildSpec& spec, const Workspace& workspace);

}  // namespace pgo
