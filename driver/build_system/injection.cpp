#include "driver/build_system/injection.hpp"

#include <algorithm>

#include "driver/build_system/run_paths.hpp"
#include "driver/tools/cmake.hpp"

namespace pgo {
namespace {

std::string set_in_cache(std::string_view name, const Strings& values) {
  return fmt::format("set({} {} CACHE STRING \"\" FORCE)\n", name, cmake::quote(join(values, ";")));
}

Strings options(const Strings& arguments) {
  return arguments.empty() ? Strings{} : Strings{cmake::option_group(arguments)};
}

Strings options(const InjectedFlags& flags, InjectedFlag::Step step) { return options(arguments_for(flags, step)); }

// CMake searches the prefix for packages, where a second run would find what the first one installed.
std::string prefix_settings(const fs::path& prefix) {
  if (prefix.empty()) return "";
  return fmt::format(
      "if(NOT DEFINED CMAKE_INSTALL_PREFIX)\n  set(CMAKE_INSTALL_PREFIX {} CACHE PATH \"\")\n"
      "  set(CMAKE_FIND_NO_INSTALL_PREFIX ON CACHE BOOL \"\")\nendif()\n",
      cmake::quote(prefix.string()));
}

Strings launcher_command(const Workspace& workspace, Strings start, const Strings& options) {
  start.insert(start.begin(), launcher_of(workspace));
  append(start, options);
  start.emplace_back("--");
  return start;
}

}  // namespace

fs::path launcher_of(const Workspace& workspace) { return workspace.shared / "pgo-launcher"; }

Strings compile_launcher(const CodeOptions& code, const Workspace& workspace) {
  if (code.as_is) return launcher_command(workspace, {"job"}, {});
  Strings options = code.compiler().launcher_options(code, workspace);
  if (code.renames_generated_sources) options.push_back("--build=" + (code.directory / "build").string());
  // The exclusions are named even while there are none, so that the first one does not change every command.
  return launcher_command(workspace, {"compile", "--exclusions=" + code.exclusions_file().string()}, options);
}

Strings link_launcher(const CodeOptions& code, const Workspace& workspace) {
  if (code.as_is) return launcher_command(workspace, {"job"}, {});
  Strings options;
  if (code.needs_symbols()) options.emplace_back("--keep-symbols");
  if (code.required.has(Need::build_id)) options.emplace_back("--keep-build-id");
  return launcher_command(workspace, {"link"}, options);
}

void install_launcher(const Workspace& workspace) {
  const std::string helper = read_file(find_helper("pgo-launcher").value_or("pgo-launcher"));
  const fs::path launcher = launcher_of(workspace);
  if (is_program(launcher) && read_file(launcher) == helper) return;
  const fs::path copy = temporary_name_for(launcher);
  write_file(copy, helper);
  fs::permissions(copy, fs::perms::owner_exec, fs::perm_options::add);
  fs::rename(copy, launcher);
}

std::string top_level_settings(const BuildSpec& spec, const Workspace& workspace) {
  return "# Written by pgo-driver, and read after the recipe's own defines and caches.\n"
         "set(CMAKE_BUILD_TYPE Release CACHE STRING \"\")\n" +
         // Ninja would run CMake on top of its old cache. The driver configures afresh instead.
         set_in_cache("CMAKE_SUPPRESS_REGENERATION", {"ON"}) + prefix_settings(spec.install_prefix) +
         set_in_cache("PGO_DRIVER_RUN_PATHS", {run_paths_script(workspace.directory)});
}

std::string injection_script(const BuildSpec& spec, const fs::path& injector, const Workspace& workspace) {
  const CodeOptions& code = spec.code;
  const InjectedFlags flags = derive_flags(code);
  const auto yielding = [&](InjectedFlag::Unless unless) {
    const auto flag = std::ranges::find(flags, unless, &InjectedFlag::unless);
    return flag == flags.end() ? Strings{} : Strings{cmake::option_group(flag->arguments)};
  };
  return fmt::format(
             "if(NOT CMAKE_PROJECT_INCLUDE STREQUAL {})\n"
             "  set(PGO_DRIVER_USER_INCLUDE \"${{CMAKE_PROJECT_INCLUDE}}\" CACHE STRING \"\" FORCE)\n"
             "endif()\n",
             cmake::quote(injector.string())) +
         set_in_cache("CMAKE_PROJECT_INCLUDE", {injector}) +

         set_in_cache("PGO_DRIVER_COMPILE_OPTIONS", options(flags, InjectedFlag::Step::compile)) +
         set_in_cache("PGO_DRIVER_UNTRAINED_TARGETS", code.profile ? code.profile->untrained_targets : Strings{}) +
         set_in_cache("PGO_DRIVER_UNTRAINED_OPTIONS",
                      options(derive_flags(code.without_profile()), InjectedFlag::Step::compile)) +
         set_in_cache("PGO_DRIVER_DEBUG_OPTION", yielding(InjectedFlag::Unless::debug_info)) +
         set_in_cache("PGO_DRIVER_PREFIX_OPTION", yielding(InjectedFlag::Unless::prefix_map)) +
         set_in_cache("PGO_DRIVER_LINK_OPTIONS", options(flags, InjectedFlag::Step::link)) +
         set_in_cache("PGO_DRIVER_PROGRAMS", code.programs) +
         set_in_cache("PGO_DRIVER_PROGRAM_OPTIONS", options(code.program_flags)) +
         set_in_cache("PGO_DRIVER_PROGRAM_LINK_OPTIONS", options(code.program_link_flags)) +
         set_in_cache("PGO_DRIVER_COMPILER_LAUNCHER", compile_launcher(code, workspace)) +
         set_in_cache("PGO_DRIVER_LINKER_LAUNCHER", link_launcher(code, workspace));
}

}  // namespace pgo
