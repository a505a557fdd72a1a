#include "driver/build_system/configure.hpp"

#include "driver/build_system/configure_trace.hpp"
#include "driver/build_system/contents.hpp"
#include "driver/build_system/injection.hpp"
#include "driver/build_system/run_paths.hpp"
#include "driver/build_system/trainer.hpp"
#include "driver/tools/cmake_project.hpp"
#include "driver/util/resources.hpp"

namespace pgo {
namespace {

// Files for CMake to read, by their paths.
using Scripts = std::map<std::string, std::string>;

// A cross toolchain file names its own compiler; the target and the sysroot are what is wanted from it.
std::string wrap_toolchain_file(const fs::path& file, const cmake::Configuration& configuration) {
  std::string script = fmt::format("include({})\n", cmake::quote(file.string()));
  for (const char* name : {"CMAKE_C_COMPILER", "CMAKE_CXX_COMPILER", "CMAKE_AR", "CMAKE_RANLIB"}) {
    const auto value = configuration.defines.find(name);
    if (value != configuration.defines.end()) script += fmt::format("set({} {})\n", name, cmake::quote(value->second));
  }
  return script;
}

cmake::Configuration configuration_of(const BuildSpec& spec, const Workspace& workspace, Scripts& scripts) {
  cmake::Configuration configuration{.source = spec.source,
                                     .build = workspace.directory / "build",
                                     .caches = spec.caches,
                                     .defines = spec.defines,
                                     .last_cache = workspace.directory / "injection.cmake",
                                     .env = cmake::clean_environment()};
  if (!spec.emulator.empty()) configuration.defines["CMAKE_CROSSCOMPILING_EMULATOR"] = join(spec.emulator, ";");
  for (const char* variable : {"CMAKE_C_COMPILER_LAUNCHER", "CMAKE_CXX_COMPILER_LAUNCHER"}) {
    if (!spec.launcher.empty()) configuration.defines[variable] = join(spec.launcher, ";");
  }
  if (!spec.code.as_is) configuration.use_toolchain(*workspace.toolchain);
  if (!spec.toolchain_file.empty()) {
    const std::string& wrapper = configuration.defines["CMAKE_TOOLCHAIN_FILE"] =
        workspace.directory / "toolchain.cmake";
    scripts[wrapper] = wrap_toolchain_file(spec.toolchain_file, configuration);
  }
  overlay(configuration.env, spec.env);
  // Discard the counts of instrumented code generators that run during the build, since they are not training.
  configuration.env["LLVM_PROFILE_FILE"] = "/dev/null";
  if (spec.code.is_gcc) configuration.env["GCOV_PREFIX"] = workspace.directory / "generator-counts";

  const fs::path injector = workspace.directory / "inject.cmake";
  scripts[injector] = embedded_files().at("caches/inject.cmake");
  const std::string trainer_settings = add_trainer_scripts(spec, workspace.directory, scripts);
  scripts[configuration.last_cache] =
      top_level_settings(spec, workspace) + trainer_settings + injection_script(spec, injector, workspace);
  return configuration;
}

// Ninja notices a changed command, but not a changed compiler or environment behind the same command.
void discard_objects_of_other_tools(const BuildSpec& spec, const fs::path& build, const Workspace& workspace) {
  const fs::path file = workspace.directory / "built-with";
  std::string tools = spec.code.as_is ? "" : compiler_identity(workspace);
  for (const auto& tool : spec.code.as_is ? cmake::default_tools(spec.env) : Paths{})
    tools += workspace.hashes.of(tool);
  const std::string identity =
      hash_text(tools + cmake::inherited_search_paths() + Json(spec.env).dump() + build.string());
  if (read_tail(file, identity.size()) == identity) return;
  remove_tree(build);
  remove_tree(spec.code.lto_cache());
  write_file(file, identity);
}

ConfiguredBuild run_cmake(const cmake::Configuration& configuration, const Workspace& workspace) {
  const fs::path trace = workspace.directory / "configure-trace.json";
  // The trace shows what CMake reads. The watch shows what the programs read that CMake runs.
  ReadWatch watch(watchable({configuration.source}), is_work_directory, workspace.runner.progress());
  workspace.runner.reporting_to(watch, [&] { cmake::configure(workspace.runner, configuration, trace); });
  // A check that failed for lack of space would pass for a feature that is missing.
  if (const auto full = full_disk(workspace.directory)) throw Failure(*full);

  Observations reads;
  const auto add = [&](const fs::path& file) { reads.add(Observations::Kind::file, file, workspace.hashes); };
  for (const auto& file : watch.accesses().read) add(file);
  reads.add(read_configure_trace(trace, configuration, workspace.hashes));
  fs::remove(trace);
  for (const auto& file : cmake::read_codemodel(configuration.build).list_files) {
    if (!is_within(file, workspace.directory)) add(file);
  }
  // If one of CMake's own results is damaged, configuring again repairs it.
  for (const char* name : {"build.ninja", "CMakeFiles/rules.ninja", "compile_commands.json"})
    add(configuration.build / name);
  reads.add(Observations::Kind::listing, configuration.build / ".cmake/api/v1/reply", workspace.hashes);
  return {configuration, std::move(reads), !watch.accesses().written.empty()};
}

// Returns whether they changed.
bool update_run_paths(const BuildSpec& spec, const fs::path& build) {
  const fs::path script = run_paths_script(build.parent_path());
  const std::string before = read_tail(script, SIZE_MAX);
  const std::string wanted =
      spec.install_prefix.empty() || spec.code.as_is
          ? ""
          : describe_run_paths(cmake::read_codemodel(build), cmake::read_cache(build)["CMAKE_INSTALL_PREFIX"].value);
  write_if_changed(script, wanted);
  return wanted != before;
}

}  // namespace

ConfiguredBuild configure_build(const BuildSpec& spec, const Workspace& workspace) {
  Scripts scripts;
  const cmake::Configuration configuration = configuration_of(spec, workspace, scripts);
  workspace.runner.journal(configuration.command().to_shell());
  install_launcher(workspace);
  discard_objects_of_other_tools(spec, configuration.build, workspace);
  for (const auto& [file, text] : scripts) write_if_changed(file, text);

  // The targets count too, so that a program which is no longer wanted does not stay in the tree.
  const std::string request =
      hash_text(Json(std::vector<Json>{configuration.command().argv, scripts, spec.targets.build, spec.targets.optimize,
                                       spec.code.required.to_json()})
                    .dump());
  const fs::path state_file = workspace.directory / "configured.json";
  const Json state = load_json(state_file);
  const bool is_whole = remove_leftovers(configuration.build);
  if (is_whole && state["request"].text() == request) {
    Observations reads = Observations::from_json(state["reads"]);
    if (reads.changed(workspace.hashes).empty())
      return {configuration, std::move(reads), state["wrote_into_source"].boolean()};
  }

  fs::remove(state_file);
  const RemovedFiles removed = remove_all_but_objects(configuration.build);
  ConfiguredBuild configured = run_cmake(configuration, workspace);
  if (update_run_paths(spec, configuration.build)) {
    // Start from an empty cache again, since some projects configure differently from a filled one.
    remove_all_but_objects(configuration.build);
    configured.reads = run_cmake(configuration, workspace).reads;
  }
  configured.reads.add(Observations::Kind::file, run_paths_script(workspace.directory), workspace.hashes);
  reconcile_after_configure(configuration.build, removed);
  write_file(state_file, Json::object({{"request", request},
                                       {"reads", configured.reads.to_json()},
                                       {"wrote_into_source", configured.wrote_into_source}})
                             .dump());
  return configured;
}

}  // namespace pgo
