#include "driver/build_system/survey.hpp"

#include <algorithm>

#include "driver/tools/cmake.hpp"
#include "driver/tools/cmake_project.hpp"

namespace pgo {
namespace {

std::string lower_case(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

bool looks_like_a_helper(const fs::path& relative_file) {
  const std::string path = lower_case(relative_file);
  return std::ranges::any_of(std::array{"test", "example", "sample", "bench", "fuzz", "demo", "_deps/", "third"},
                             [&](const char* word) { return contains(path, word); });
}

}  // namespace

Survey survey_project(const fs::path& source, const std::map<std::string, std::string>& defines,
                      const Toolchain& toolchain, const fs::path& scratch, Runner& runner) {
  cmake::Configuration configuration{source, scratch / "build", {}, defines, {}, cmake::clean_environment()};
  configuration.defines.try_emplace("CMAKE_BUILD_TYPE", "Release");
  configuration.use_toolchain(toolchain);
  cmake::configure(runner, configuration);
  const cmake::Codemodel project = cmake::read_codemodel(configuration.build);

  std::string tests;
  for (const auto& file : glob_files(configuration.build, "**/CTestTestfile.cmake")) tests += read_file(file);
  Survey survey;
  survey.name = between(read_file(configuration.build / "CMakeCache.txt"), "\nCMAKE_PROJECT_NAME:STATIC=", "\n");
  // Tests that are discovered after the build are only included here.
  survey.has_tests = is_file(configuration.build / "CTestTestfile.cmake") &&
                     (contains(tests, "\nadd_test(") || contains(tests, "\ninclude("));
  const auto is_installed = [&](const std::string& name) {
    return std::ranges::count(project.install_rules, name, &cmake::InstallRule::target) > 0;
  };
  for (const auto& [name, target] : project.targets) {
    if (target.type == cmake::Target::Type::shared_library) survey.shared_libraries.push_back(name);
    if (target.type != cmake::Target::Type::executable) continue;
    const bool is_helper = looks_like_a_helper(target.file.lexically_relative(configuration.build)) &&
                           !is_installed(name) && lower_case(name) != lower_case(survey.name);
    (is_helper ? survey.helpers : survey.programs).push_back(name);
    if (contains(tests, target.file.string() + "\"") || contains(tests, "/" + name + "["))
      survey.tested.push_back(name);
  }
  std::ranges::sort(survey.programs, {}, [&](const std::string& name) {
    return std::tuple(!is_installed(name), lower_case(name) != lower_case(survey.name), name);
  });
  return survey;
}

}  // namespace pgo
