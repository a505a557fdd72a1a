#include "driver/build_system/cmake/cmake_survey.hpp"

#include "driver/build_system/cmake/codemodel.hpp"
#include "driver/build_system/cmake/configure.hpp"
#include "driver/util/pattern.hpp"

namespace pgo {
namespace {

Strings program_options_of(const fs::path& build) {
  Strings options;
  for (const auto& [name, entry] : cmake::read_cache(build)) {
    if (has({"OFF", "FALSE", "NO", "0"}, entry.value) && !name.starts_with("CMAKE_") && !name.starts_with("CPACK_") &&
        mentions(name, "(^|_)(test|example|program|tool|cli|app|bin|bench|misc|util|sample|exe|demo)"))
      options.push_back(name);
  }
  return options;
}

}  // namespace

Survey survey_with_cmake(const BuildSpec& spec, const Workspace& workspace) {
  using Kind = SurveyedTarget::Kind;
  const fs::path build = configure_build(spec, workspace).configuration.build;
  const ProjectModel project = cmake::read_codemodel(build);
  std::string tests;
  for (const auto& file : glob_files(build, "**/CTestTestfile.cmake")) tests += read_file(file);

  Survey survey{.name = cmake::read_cache(build)["CMAKE_PROJECT_NAME"].value,
                .program_options = program_options_of(build)};
  survey.tests.takes_filters = true;
  // Tests that are discovered after the build are only included here.
  survey.has_tests =
      is_file(build / "CTestTestfile.cmake") && (contains(tests, "\nadd_test(") || contains(tests, "\ninclude("));
  for (const auto& [name, target] : project.targets) {
    if (target.type == Target::Type::other && !target.is_static_library()) continue;
    SurveyedTarget found{.name = name,
                         .file_name = target.file.filename(),
                         .is_installed = !target.destinations.empty(),
                         .links = project.dependencies_of(name)};
    if (target.type != Target::Type::executable)
      found.kind = target.is_static_library() ? Kind::static_library : Kind::shared_library;
    found.is_helper = !equals_but_for_case(name, survey.name) &&
                      (looks_like_a_helper(target.source_directory) ||
                       (!found.is_installed && looks_like_a_helper(target.file.lexically_relative(build))));
    found.is_run_by_tests = contains(tests, target.file.string() + "\"") || contains(tests, "/" + name + "[");
    survey.targets.push_back(found);
  }
  return survey;
}

}  // namespace pgo
