#include "driver/build_system/survey.hpp"

#include <regex>

#include "driver/build_system/configure.hpp"
#include "driver/build_system/wrapped_build.hpp"
#include "driver/tools/cmake_presets.hpp"
#include "driver/tools/cmake_project.hpp"

namespace pgo {
namespace {

bool mentions(const std::string& text, const char* words) {
  return std::regex_search(text, std::regex(words, std::regex::icase));
}

bool looks_like_a_helper(const fs::path& relative_path) {
  return mentions(relative_path, "test|example|sample|bench|fuzz|demo|_deps/|third|3rd|vendor|extern");
}

bool equals_but_for_case(const std::string& a, const std::string& b) {
  return std::ranges::equal(a, b, [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); });
}

Strings program_options_of(const fs::path& build) {
  Strings options;
  for (const auto& [name, entry] : cmake::read_cache(build)) {
    if (has({"OFF", "FALSE", "NO", "0"}, entry.value) && !name.starts_with("CMAKE_") && !name.starts_with("CPACK_") &&
        mentions(name, "(^|_)(test|example|program|tool|cli|app|bin|bench|misc|util|sample|exe|demo)"))
      options.push_back(name);
  }
  return options;
}

void rank_targets(Survey& survey) {
  std::ranges::sort(survey.targets, {}, [&](const SurveyedTarget& target) {
    // A name that comes from a directory may go on with a version.
    const bool is_namesake = std::ranges::any_of(Strings{target.name, target.file_name}, [&](const std::string& name) {
      return equals_but_for_case(name, survey.name) || survey.name.starts_with(name + "-");
    });
    return std::tuple(target.is_helper, !target.is_installed, target.kind, !is_namesake, target.name);
  });
}

Survey survey_by_building(BuildSpec spec, const Workspace& workspace) {
  spec.code.flags = {"-O0", "-g0", "-w"};
  spec.code.directory = workspace.directory;
  const WrappedBuild built = run_wrapped_build(spec, workspace);
  Survey survey{.name = spec.source.filename(), .has_tests = !built.test_command.empty()};
  const cmake::Codemodel project = built.log.project({});
  for (const auto& [name, target] : project.targets) {
    const bool is_installed =
        built.install.names.contains(target.file.filename()) || built.install.names.contains(name + ".la");
    survey.targets.push_back(
        {.name = name,
         .file_name = target.file.filename(),
         .kind = target.type == cmake::Target::Type::executable ? SurveyedTarget::Kind::program
                                                                : SurveyedTarget::Kind::shared_library,
         .is_installed = is_installed,
         .is_helper =
             !is_installed && looks_like_a_helper(target.file.lexically_relative(workspace.directory / "build")),
         .links = target.dependencies});
  }
  rank_targets(survey);
  return survey;
}

}  // namespace

const SurveyedTarget* Survey::find(std::string_view target) const {
  const auto found = std::ranges::find(targets, target, &SurveyedTarget::name);
  return found == targets.end() ? nullptr : &*found;
}

Strings Survey::names(const std::function<bool(const SurveyedTarget&)>& fits) const {
  Strings found;
  for (const auto& target : targets) {
    if (fits(target)) found.push_back(target.name);
  }
  return found;
}

fs::path find_build_files(const fs::path& directory, std::optional<SystemKind> wanted) {
  const SystemKind system = wanted.value_or(SystemKind::cmake);
  if (has_build_files(directory, system)) return directory;
  if (system != SystemKind::cmake)
    fail(codes::missing_input, fmt::format("{} has no {}", directory.string(), main_build_file(system)),
         "Name the directory that holds it.");
  Strings found;
  for (const char* pattern : {"*/CMakeLists.txt", "*/*/CMakeLists.txt", "*/*/*/CMakeLists.txt"}) {
    for (const auto& file : found.empty() ? glob_files(directory, pattern, is_work_directory) : Paths{}) {
      const fs::path place = file.parent_path().lexically_relative(directory);
      if (!looks_like_a_helper(place) && !mentions(place, "contrib") &&
          mentions(read_file(file, 100'000), R"((^|\n)[ \t]*project[ \t]*\()"))
        found.push_back(place);
    }
  }
  const auto is_for_cmake = [](const std::string& place) { return mentions(place, "cmake"); };
  if (std::ranges::count_if(found, is_for_cmake) == 1) std::erase_if(found, std::not_fn(is_for_cmake));
  // A CMake project further down may be a part of this one, unless its directory is named for CMake.
  if (!wanted && detect_system(directory) && (found.size() != 1 || !is_for_cmake(found[0]))) return directory;
  if (found.size() == 1) return directory / found[0];
  fail(codes::missing_input,
       fmt::format("{} has no CMakeLists.txt{}", directory.string(),
                   wanted ? "" : ", meson.build, configure or Makefile"),
       found.empty() ? "Name the directory of the project's top build file."
                     : fmt::format("Name one of these directories: {}.", join_some(found)));
}

std::string release_preset(const fs::path& source) {
  Strings names = cmake::list_presets(source);
  std::erase_if(names, [&](const std::string& name) {
    std::map<std::string, std::string> variables;
    succeeds([&] { variables = cmake::resolve_preset(source, name).variables; });
    return variables["CMAKE_BUILD_TYPE"] != "Release" ||
           mentions(name, "san|cov|fuzz|tidy|win|msvc|mingw|mac|ios|android|wasm");
  });
  const auto plain =
      std::ranges::find_if(names, [](const std::string& name) { return equals_but_for_case(name, "release"); });
  if (plain != names.end()) return *plain;
  return names.size() == 1 ? names[0] : "";
}

Survey survey_project(const BuildSpec& spec, const Workspace& workspace) {
  using Kind = SurveyedTarget::Kind;
  if (spec.system != SystemKind::cmake) return survey_by_building(spec, workspace);
  const fs::path build = configure_build(spec, workspace).configuration.build;
  const cmake::Codemodel project = cmake::read_codemodel(build);
  std::string tests;
  for (const auto& file : glob_files(build, "**/CTestTestfile.cmake")) tests += read_file(file);

  Survey survey{.name = cmake::read_cache(build)["CMAKE_PROJECT_NAME"].value,
                .program_options = program_options_of(build)};
  // Tests that are discovered after the build are only included here.
  survey.has_tests =
      is_file(build / "CTestTestfile.cmake") && (contains(tests, "\nadd_test(") || contains(tests, "\ninclude("));
  for (const auto& [name, target] : project.targets) {
    if (target.type == cmake::Target::Type::other && !target.is_static_library()) continue;
    SurveyedTarget found{.name = name,
                         .file_name = target.file.filename(),
                         .is_installed = !target.destinations.empty(),
                         .links = project.dependencies_of(name)};
    if (target.type != cmake::Target::Type::executable)
      found.kind = target.is_static_library() ? Kind::static_library : Kind::shared_library;
    found.is_helper = !equals_but_for_case(name, survey.name) &&
                      (looks_like_a_helper(target.source_directory) ||
                       (!found.is_installed && looks_like_a_helper(target.file.lexically_relative(build))));
    found.is_run_by_tests = contains(tests, target.file.string() + "\"") || contains(tests, "/" + name + "[");
    survey.targets.push_back(found);
  }
  rank_targets(survey);
  return survey;
}

}  // namespace pgo
