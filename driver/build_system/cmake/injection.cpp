#include "driver/build_system/cmake/injection.hpp"

#include <algorithm>

#include "driver/build_system/cmake/run_paths.hpp"
#include "driver/build_system/launcher.hpp"
#include "driver/tools/cmake.hpp"

namespace pgo {
namespace {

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

}  // namespace

std::string top_level_settings(const BuildSpec& spec, const Workspace& workspace) {
  return "# Written by pgo-driver, and read after the recipe's own defines and caches.\n" +
         (spec.build_type.empty() ? "" : fmt::format("set(CMAKE_BUILD_TYPE {} CACHE STRING \"\")\n", spec.build_type)) +
         // Ninja would run CMake on top of its old cache. The driver configures afresh instead.
         set_in_cache("CMAKE_SUPPRESS_REGENERATION", {"ON"}) + prefix_settings(spec.install_prefix) +
         set_in_cache("PGO_DRIVER_RUN_PATHS", {run_paths_script(workspace.directory)});
}

std::string injection_script(const BuildSpec& spec, const fs::path& injector, const Workspace& workspace) {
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

}  // namespace pgo
