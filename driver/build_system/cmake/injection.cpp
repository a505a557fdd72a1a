#include "driver/build_system/cmake/injection.hpp"

#include <algorithm>

#include "driver/build_system/cmake/codemodel.hpp"
#include "driver/build_system/launcher.hpp"
#include "driver/tools/cmake.hpp"
#include "driver/util/resources.hpp"

namespace pgo {
namespace {

constexpr const char* injector_script = "inject.cmake";
constexpr const char* sub_build_script = "sub-build.cmake";

std::string set_in_cache(std::string_view name, const Strings& values) {
  return fmt::format("set({} {} CACHE STRING \"\" FORCE)\n", name, cmake::quote(join(values, ";")));
}

Strings options(const Strings& arguments) {
  return arguments.empty() ? Strings{} : Strings{cmake::option_group(arguments)};
}

// CMake searches the prefix for packages, where a second run would find what the first one installed.
std::string prefix_settings(const fs::path& prefix) {
  if (prefix.empty()) return "";
  return fmt::format(
      "if(NOT DEFINED CMAKE_INSTALL_PREFIX)\n  set(CMAKE_INSTALL_PREFIX {} CACHE PATH \"\")\n"
      "  set(CMAKE_FIND_NO_INSTALL_PREFIX ON CACHE BOOL \"\")\nendif()\n",
      cmake::quote(prefix.string()));
}

// The settings that sub-builds get too.
std::string flag_settings(const BuildSpec& spec, const Workspace& workspace) {
  const fs::path injector = workspace.directory / injector_script;
  const CodeOptions& code = spec.code;
  using enum InjectedFlag::Step;
  using enum InjectedFlag::Reach;
  using enum InjectedFlag::Unless;
  const FlagPlan plan = plan_flags(code);
  return fmt::format(
             "if(NOT CMAKE_PROJECT_INCLUDE STREQUAL {})\n"
             "  set(PGO_DRIVER_USER_INCLUDE \"${{CMAKE_PROJECT_INCLUDE}}\" CACHE STRING \"\" FORCE)\n"
             "endif()\n",
             cmake::quote(injector.string())) +
         set_in_cache("CMAKE_PROJECT_INCLUDE", {injector}) +

         set_in_cache("PGO_DRIVER_COMPILE_OPTIONS", options(plan.compile_arguments())) +
         set_in_cache("PGO_DRIVER_UNTRAINED_TARGETS", plan.untrained_targets) +
         set_in_cache("PGO_DRIVER_UNTRAINED_OPTIONS", options(plan.compile_arguments(false))) +
         set_in_cache("PGO_DRIVER_DEBUG_OPTION", options(plan.yielding(debug_info))) +
         set_in_cache("PGO_DRIVER_PREFIX_OPTION", options(plan.yielding(prefix_map))) +
         set_in_cache("PGO_DRIVER_LINK_OPTIONS", options(plan.arguments(link, {all, trained}))) +
         set_in_cache("PGO_DRIVER_EXECUTABLE_OPTIONS", options(plan.arguments(compile, {executables}))) +
         set_in_cache("PGO_DRIVER_EXECUTABLE_LINK_OPTIONS", options(plan.arguments(link, {executables}))) +
         set_in_cache("PGO_DRIVER_PROGRAMS", plan.programs) +
         set_in_cache("PGO_DRIVER_PROGRAM_LINK_OPTIONS", options(plan.arguments(link, {programs}))) +
         set_in_cache("PGO_DRIVER_COMPILER_LAUNCHER", compile_launcher(code, workspace)) +
         set_in_cache("PGO_DRIVER_LINKER_LAUNCHER", link_launcher(code, workspace));
}

// Builds a program from outside the project along with it, so that it can train the project's libraries.
// Returns the cache setting that makes CMake read the scripts.
std::string add_trainer_scripts(const BuildSpec& spec, const fs::path& directory, Scripts& scripts) {
  if (spec.trainer.empty()) return "";
  fs::path project = spec.trainer[0];
  if (!is_folder(project)) {
    project = directory / "trainer";
    Strings sources;
    for (const auto& file : spec.trainer) sources.push_back(cmake::quote(file.string()));
    scripts[project / "CMakeLists.txt"] = fmt::format(
        "cmake_minimum_required(VERSION 3.21)\nproject(pgo-trainer C CXX)\nadd_executable(pgo-trainer {})\n",
        join(sources, " "));
  }
  Strings targets = spec.targets.build;
  for (const auto& name : spec.targets.optimize.value_or(Strings{})) add_once(targets, name);
  const fs::path script = directory / "trainer.cmake";
  scripts[script] = fmt::format(
      "set(PGO_DRIVER_TRAINER_SOURCE {})\nset(PGO_DRIVER_TRAINER_BUILD {})\nset(PGO_DRIVER_TRAINED {} CACHE INTERNAL "
      "\"\")\n{}",
      cmake::quote(project.string()), trainer_directory, cmake::quote(join(targets, ";")),
      embedded_files().at("caches/trainer.cmake"));
  return set_in_cache("PGO_DRIVER_TRAINER", {script});
}

// The loader looks in these by itself, and distributions forbid run paths to them.
bool is_system_directory(const fs::path& directory) {
  const bool is_multiarch = contains(directory.filename().string(), "-linux-");
  return has({"/lib", "/lib64", "/usr/lib", "/usr/lib64"},
             (is_multiarch ? directory.parent_path() : directory).string());
}

// Lets installed programs find the installed libraries, and not a system copy of the same name.
std::string describe_run_paths(const ProjectModel& project, const fs::path& prefix) {
  std::set<std::string> lines;
  for (const auto& [name, target] : project.targets) {
    if (target.type == Target::Type::other || target.destinations.empty()) continue;
    const fs::path home = resolve(prefix, target.destinations[0]);
    for (const auto& dependency : project.dependencies_of(name)) {
      const Target& library = project.targets.at(dependency);
      if (library.type != Target::Type::shared_library || library.destinations.empty()) continue;
      const fs::path directory = resolve(prefix, library.destinations[0]);
      if (is_system_directory(directory)) continue;
      lines.insert(fmt::format("_pgo_driver_need_run_path({} {} {})\n", cmake::quote(name), cmake::quote(home.string()),
                               cmake::quote(directory.string())));
    }
  }
  return join({lines.begin(), lines.end()}, "");
}

// For the targets that mix C or C++ with Fortran.
std::string describe_link_languages(const ProjectModel& project) {
  std::string script;
  for (const auto& [name, target] : project.targets) {
    if (target.type == Target::Type::other) continue;
    std::set<std::string> sources = target.sources;
    for (const auto& part : project.dependencies_of(name)) {
      if (const Target& library = project.targets.at(part); library.is_linked_in)
        sources.insert(library.sources.begin(), library.sources.end());
    }
    const auto is_fortran = [](const fs::path& file) {
      return file.extension().string().starts_with(".f") || file.extension().string().starts_with(".F");
    };
    const auto is_cxx = [](const fs::path& file) { return is_c_family_source(file) && file.extension() != ".c"; };
    if (std::ranges::any_of(sources, is_fortran) && std::ranges::any_of(sources, is_c_family_source))
      script += fmt::format("_pgo_driver_link_as({} {})\n", cmake::quote(name),
                            std::ranges::any_of(sources, is_cxx) ? "CXX" : "C");
  }
  return script;
}

}  // namespace

std::string injected_settings(const BuildSpec& spec, const Workspace& workspace, Scripts& scripts) {
  scripts[workspace.directory / injector_script] = embedded_files().at("caches/inject.cmake");
  return "# Written by pgo-driver, and read after the recipe's own defines and caches.\n" +
         (spec.build_type.empty() ? "" : fmt::format("set(CMAKE_BUILD_TYPE {} CACHE STRING \"\")\n", spec.build_type)) +
         // Ninja would run CMake on top of its old cache. The driver configures afresh instead.
         set_in_cache("CMAKE_SUPPRESS_REGENERATION", {"ON"}) + prefix_settings(spec.install_prefix) +
         set_in_cache("PGO_DRIVER_RUN_PATHS", {workspace.directory / run_paths_script}) +
         add_trainer_scripts(spec, workspace.directory, scripts) + flag_settings(spec, workspace);
}

bool update_run_paths(const BuildSpec& spec, const fs::path& build) {
  const fs::path script = build.parent_path() / run_paths_script;
  const std::string before = read_if_exists(script);
  const ProjectModel project = cmake::read_codemodel(build);
  std::string wanted = spec.code.as_is ? "" : describe_link_languages(project);
  if (!spec.install_prefix.empty())
    wanted += describe_run_paths(project, cmake::read_cache(build)["CMAKE_INSTALL_PREFIX"].value);
  write_if_changed(script, wanted);
  return wanted != before;
}

bool has_reached_sub_builds(const Workspace& workspace) { return is_file(workspace.directory / sub_build_script); }

void reach_sub_builds(const BuildSpec& spec, const Workspace& workspace, Environment& env) {
  constexpr const char* variable = "CMAKE_TOOLCHAIN_FILE";
  // In a cross build, some sub-builds are for the host, and nothing says which.
  if (spec.code.as_is || !spec.toolchain_file.empty() || spec.env.contains(variable)) return;
  const fs::path injection = workspace.directory / "sub-injection.cmake";
  const fs::path toolchain_file = workspace.directory / sub_build_script;
  write_if_changed(injection, flag_settings(spec, workspace));
  const Toolchain& toolchain = *workspace.toolchain;
  std::string script;
  for (const auto& [name, file] : {std::pair{"CC", toolchain.cc()},
                                   {"CXX", toolchain.cxx()},
                                   {"AR", toolchain.archiver()},
                                   {"RANLIB", toolchain.find(parts::indexer).value_or("")},
                                   {"INJECTION", injection}})
    script += fmt::format("set(PGO_DRIVER_{} {})\n", name, cmake::quote(file.string()));
  write_if_changed(toolchain_file, script.append(embedded_files().at("caches/sub-build.cmake")));
  env[variable] = toolchain_file;
}

}  // namespace pgo
