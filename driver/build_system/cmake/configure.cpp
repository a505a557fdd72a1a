#include "driver/build_system/cmake/configure.hpp"

#include "driver/build_system/ambient_inputs.hpp"
#include "driver/build_system/cmake/codemodel.hpp"
#include "driver/build_system/cmake/configure_trace.hpp"
#include "driver/build_system/cmake/injection.hpp"
#include "driver/build_system/contents.hpp"
#include "driver/build_system/launcher.hpp"
#include "driver/build_system/outside_inputs.hpp"
#include "driver/tools/build_environment.hpp"
#include "driver/tools/ninja_files.hpp"
#include "driver/util/pattern.hpp"

namespace pgo {
namespace {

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
                                     .env = clean_environment()};
  if (!spec.emulator.empty()) configuration.defines["CMAKE_CROSSCOMPILING_EMULATOR"] = join(spec.emulator, ";");
  for (const char* variable : {"CMAKE_C_COMPILER_LAUNCHER", "CMAKE_CXX_COMPILER_LAUNCHER"}) {
    if (!spec.launcher.empty()) configuration.defines[variable] = join(spec.launcher, ";");
  }
  if (!spec.code.as_is) {
    configuration.use_toolchain(*workspace.toolchain);
    for (const auto& [variable, define] : {std::pair{"CC", "CMAKE_C_COMPILER"}, {"CXX", "CMAKE_CXX_COMPILER"}})
      configuration.defines[define] =
          join(concatenated({{configuration.defines[define]}, options_in(variable, spec.env)}), ";");
  }
  if (!spec.toolchain_file.empty()) {
    const std::string& wrapper = configuration.defines["CMAKE_TOOLCHAIN_FILE"] =
        workspace.directory / "toolchain.cmake";
    scripts[wrapper] = wrap_toolchain_file(spec.toolchain_file, configuration);
  }
  overlay(configuration.env, spec.env);
  // CMake does not know CPPFLAGS, so packaging tools hand it on in this way.
  if (const auto preprocessor = configuration.env["CPPFLAGS"]) {
    for (const char* name : {"CFLAGS", "CXXFLAGS"})
      configuration.env[name] = configuration.env[name].value_or("") + " " + *preprocessor;
  }

  // Discard the counts of instrumented code generators that run during the build, since they are not training.
  configuration.env["LLVM_PROFILE_FILE"] = "/dev/null";
  configuration.env["GCOV_PREFIX"] = workspace.directory / "generator-counts";

  scripts[configuration.last_cache] = injected_settings(spec, workspace, scripts);
  return configuration;
}

// Ninja notices a changed command, but not a changed compiler or environment behind the same command.
void discard_objects_of_other_tools(const BuildSpec& spec, const fs::path& build, const Workspace& workspace) {
  const fs::path file = workspace.directory / "built-with";
  const std::string identity = identity_of_tools(spec, workspace) + workspace.directory.string() + spec.source.string();
  if (read_if_exists(file) == identity) return;
  remove_tree(build);
  remove_tree(spec.code.lto_cache());
  write_file(file, identity);
}

// Commands that were written for CMake's Makefiles say $(MAKE) and the like, and Ninja would refuse the whole file.
void translate_make_variables(const fs::path& manifest) {
  static const Pattern variable(R"((?:^|[^$])(?:\$\$)*(\$\((\w+)\)))");
  static const std::map<std::string_view, std::string> of_make{
      {"MAKE", "make"}, {"RM", "rm -f"}, {"CMAKE_COMMAND", "cmake"}, {"CC", "cc"}, {"CXX", "c++"}, {"AR", "ar"}};
  const std::string text = read_file(manifest);
  std::string translated;
  std::string_view rest = text;
  for (const auto& match : variable.find_all(text)) {
    translated.append(rest.begin(), match[1].begin());
    translated += of_make.contains(match[2]) ? of_make.at(match[2]) : fmt::format("$${{{}}}", match[2]);
    rest = {match[1].end(), rest.end()};
  }
  if (!translated.empty()) write_file(manifest, translated.append(rest));
}

Observations run_cmake(const BuildSpec& spec, const cmake::Configuration& configuration, const Workspace& workspace) {
  const fs::path trace = workspace.directory / "configure-trace.json";
  // The trace shows what CMake reads. The watch shows what the programs read that CMake runs.
  cmake::request_description(configuration.build);
  OutsideInputs outside(spec, workspace, {spec.source / "CMakeLists.txt"});
  ReadWatch watch(spec.watched(), holds_no_inputs, workspace.runner.progress());
  workspace.runner.reporting_to(watch, [&] { cmake::configure(workspace.runner, configuration, trace); });
  // A check that failed for lack of space would pass for a feature that is missing.
  if (const auto full = full_disk(workspace.directory)) throw Failure(*full);

  translate_make_variables(configuration.build / "build.ninja");
  Observations reads = package_descriptions(spec, workspace.hashes);
  const auto add = [&](const fs::path& file) { reads.add(Observations::Kind::file, file, workspace.hashes); };
  for (const auto& file : watch.accesses().read) add(file);
  for (const auto& directory : watch.accesses().unwatched)
    reads.add(Observations::Kind::guess, directory, workspace.hashes);
  reads.add(read_configure_trace(trace, configuration, spec.original_of(spec.source), workspace.hashes));
  fs::remove(trace);
  for (const auto& file : cmake::read_list_files(configuration.build)) {
    if (!is_within(file, workspace.directory) || is_within(file, workspace.directory / "source")) add(file);
  }
  reads.add(outside.finish(watch.accesses().read));
  // If one of CMake's own results is damaged, configuring again repairs it.
  for (const char* name : {"build.ninja", "CMakeFiles/rules.ninja", "compile_commands.json"})
    add(configuration.build / name);
  reads.add(Observations::Kind::listing, configuration.build / ".cmake/api/v1/reply", workspace.hashes);
  return reads;
}

bool is_download(const fs::path& path) {
  return path.parent_path().filename() == "_deps" &&
         (path.string().ends_with("-src") || path.string().ends_with("-subbuild"));
}

bool is_object_directory(const fs::path& path) {
  return path.extension() == ".dir" && path.parent_path().filename() == "CMakeFiles";
}

struct RemovedFile {
  std::string hash;
  fs::file_time_type time;
};
using RemovedFiles = std::map<fs::path, RemovedFile>;

// Before configuring afresh. Objects and generated sources stay, and so does what FetchContent downloaded.
RemovedFiles remove_all_but_objects(const fs::path& build) {
  const std::set<std::string> built = ninja::built_outputs(build);
  const auto stays = [&](const fs::path& path) {
    return is_object_directory(path) || is_download(path) || (built.contains(path) && !is_folder(path)) ||
           path == build / ".ninja_log" || path == build / ".ninja_deps";
  };
  // Hashing the libraries of a sub-build would take long, and only sources and headers gain by their old times.
  constexpr uintmax_t largest_source = uintmax_t{16} << 20U;
  RemovedFiles removed;
  for (const auto& file : entries_below(build, stays)) {
    if (!fs::is_symlink(file) && fs::file_size(file) <= largest_source)
      removed[file] = {hash_file(file), fs::last_write_time(file)};
    fs::remove(file);
    // Remove empty directories too: a project may test whether one exists, and git clones only into an empty one.
    std::error_code not_empty;
    for (fs::path parent = file.parent_path(); parent != build && fs::remove(parent, not_empty);)
      parent = parent.parent_path();
  }
  return removed;
}

// After it. Files that came back unchanged get their old times, so that nothing is compiled for their sake. Outputs
// that the project no longer has are removed, and every step but the compiles will run again.
void reconcile_after_configure(const fs::path& build, const RemovedFiles& removed) {
  for (const auto& [file, before] : removed) {
    if (!fs::is_symlink(file) && is_file(file) && hash_file(file) == before.hash)
      fs::last_write_time(file, before.time);
  }
  std::set<std::string> to_forget = ninja::built_outputs(build);
  std::set<std::string> to_remove = to_forget;
  for (const auto& edge : ninja::read_edges(build)) {
    for (const auto& output : edge.outputs) {
      if (edge.compiles_c_family()) to_forget.erase(output);
      if (!edge.links() && !edge.is_phony()) to_remove.erase(output);
    }
  }
  for (const auto& output : to_remove) {
    if (is_within(output, build) && !is_folder(output)) fs::remove(output);
  }
  ninja::forget_outputs(build, to_forget);
}

}  // namespace

ConfiguredBuild configure_build(const BuildSpec& spec, const Workspace& workspace) {
  Scripts scripts;
  const cmake::Configuration configuration = configuration_of(spec, workspace, scripts);
  workspace.runner.journal(configuration.command().to_shell());

  discard_objects_of_other_tools(spec, configuration.build, workspace);
  for (const auto& [file, text] : scripts) write_if_changed(file, text);

  // The targets count too, so that a program which is no longer wanted does not stay in the tree.
  const std::string request =
      hash_text(Json(std::vector<Json>{configuration.command().argv, scripts, spec.targets.build, spec.targets.optimize,
                                       spec.code.required.to_json()})
                    .dump());
  const fs::path state_file = workspace.directory / "state.json";
  const Json state = load_json(state_file);
  const bool is_whole = remove_leftovers(configuration.build, nullptr);
  if (is_whole && state["request"].text() == request) {
    Observations reads = Observations::from_json(state["reads"]);
    if (reads.changed(workspace.hashes).empty()) return {configuration, std::move(reads), false};
  }

  fs::remove(state_file);
  const RemovedFiles removed = remove_all_but_objects(configuration.build);
  ConfiguredBuild configured{configuration, run_cmake(spec, configuration, workspace)};
  if (update_run_paths(spec, configuration.build)) {
    // Start from an empty cache again, since some projects configure differently from a filled one.
    remove_all_but_objects(configuration.build);
    configured.reads = run_cmake(spec, configuration, workspace);
  }
  configured.reads.add(Observations::Kind::file, workspace.directory / run_paths_script, workspace.hashes);
  reconcile_after_configure(configuration.build, removed);
  write_file(state_file, Json::object({{"request", request}, {"reads", configured.reads.to_json()}}).dump());
  return configured;
}

}  // namespace pgo
