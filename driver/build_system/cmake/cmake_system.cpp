// CMake with Ninja. It gets the flags by injection, and says what it will build before it does.
#include <algorithm>

#include "driver/build_system/build_system.hpp"
#include "driver/build_system/cmake/codemodel.hpp"
#include "driver/build_system/cmake/configure.hpp"
#include "driver/build_system/cmake/default_build.hpp"
#include "driver/build_system/cmake/injection.hpp"
#include "driver/build_system/cmake/moved_binaries.hpp"
#include "driver/build_system/cmake/source_tracker.hpp"
#include "driver/build_system/cmake/trim.hpp"
#include "driver/build_system/outside_inputs.hpp"
#include "driver/tools/build_environment.hpp"
#include "driver/tools/git.hpp"
#include "driver/tools/log_excerpt.hpp"
#include "driver/tools/ninja.hpp"
#include "driver/util/pattern.hpp"
#include "driver/util/shell.hpp"

namespace pgo {
namespace {

// Without a limit, a project that rewrites one of its own sources in each build would be rebuilt for ever.
constexpr int most_ninja_runs = 3;

// With those in an archive that objcopy edits.
std::set<fs::path> objects_read_by_custom_commands(const std::vector<ninja::Edge>& edges) {
  std::set<std::string> edited;
  for (const auto& edge : edges) {
    if (edge.runs_objcopy) edited.insert(edge.inputs.begin(), edge.inputs.end());
  }
  std::set<fs::path> objects;
  for (const auto& edge : edges) {
    const std::string& output = edge.outputs.at(0);
    const bool is_edited = output.ends_with(".a") && (edge.runs_objcopy || edited.contains(output));
    if (edge.rule != "CUSTOM_COMMAND" && !is_edited) continue;
    std::ranges::copy_if(edge.inputs, std::inserter(objects, objects.end()),
                         [](const std::string& file) { return file.ends_with(".o"); });
  }
  return objects;
}

// A project that was written for Makefiles need not say which target makes such a file.
Paths undeclared_byproducts(const std::vector<ninja::Edge>& edges, const fs::path& build) {
  std::set<std::string_view> outputs;
  for (const auto& edge : edges) outputs.insert(edge.outputs.begin(), edge.outputs.end());
  Paths files;
  for (const auto& edge : edges) {
    std::ranges::copy_if(edge.inputs, std::back_inserter(files), [&](const std::string& input) {
      return !edge.is_phony() && !outputs.contains(input) && is_within(input, build.parent_path()) &&
             !fs::exists(input);
    });
  }
  return files;
}

// After the build: adds what its ExternalProjects compiled and linked.
void add_sub_builds(const TargetSpec& wanted, const fs::path& build, ProjectModel& project) {
  const auto is_program = [](const Target& target) {
    return target.type == Target::Type::executable && is_file(target.file);
  };
  // Where the project has programs of its own, those of its dependencies are only tools and tests.
  const bool is_superbuild = std::ranges::none_of(project.targets | std::views::values, is_program);
  for (const auto& list : glob_files(build, "**/pgo-driver-binaries.txt", is_build_machinery)) {
    std::ranges::move(read_compile_commands(list.parent_path()), std::back_inserter(project.compiles));
    for_each_line(list, [&](std::string_view line) {
      const auto fields = split(line, '\t');
      if (fields.size() != 3 || !is_file(fields[2]) || !is_within(fields[2], build)) return;
      Binary binary{std::string(fields[0]), fields[2], fields[1] == "EXECUTABLE"};
      binary.optimized = !wanted.optimize || has(*wanted.optimize, binary.target);
      if (!binary.executable || is_superbuild || (wanted.optimize && binary.optimized))
        project.more_binaries.push_back(binary);
    });
  }
}

class CmakeBuild : public Build {
 public:
  CmakeBuild(const BuildSpec& spec, const Workspace& workspace) : spec_(spec), workspace_(workspace) {}

  ProjectModel configure() override {
    forget_trimming(build_);
    configure_with_the_right_type();
    link_moved_binaries(build_, spec_, workspace_);

    project_ = cmake::read_codemodel(build_);
    project_.compiles = read_compile_commands(build_);
    const auto edges = ninja::read_edges(build_);
    project_.inspected_objects = objects_read_by_custom_commands(edges);
    byproducts_ = undeclared_byproducts(edges, build_);
    return project_;
  }

  void redo(const std::function<bool(const CompileCommand&)>& is_outdated) override {
    std::set<std::string> objects;
    for (const auto& command : project_.compiles) {
      if (is_outdated(command)) objects.insert(command.object);
    }
    ninja::forget_outputs(build_, objects);
  }

  void redo_the_unlisted() override {
    if (!project_.is_partial || ninja::built_outputs(build_).empty()) return;
    remove_tree(build_);
    configure();
  }

  BuildResult compile(TargetChoice choice, const Environment& env) override {
    BuildResult result{project_, configured_.reads};
    result.findings = find_lost_features(typed_spec_, build_, workspace_);
    throw_if_error(result.findings);
    complete_environment(env, project_.is_partial);
    if (spec_.code.required.has(Need::test_programs)) add_once(choice.to_build, "all");
    result.reads.add(run_until_settled(choice));
    if (project_.is_partial) add_sub_builds(spec_.targets, build_, result.project);

    result.origin = {.build_directory = build_,
                     .targets = choice.to_build,
                     .has_install_rules = !project_.install_rules.empty(),
                     .install_inputs = choice.installed_sources,
                     .install_prefix = cmake::read_cache(build_)["CMAKE_INSTALL_PREFIX"].value,
                     .tests = ctest_suite()};
    return result;
  }

  bool do_routine_work(const Tree& tree, const Environment& env, const RoutineCheck& is_as_it_was) override {
    configure_with_type(is_file(own_type_marker_));
    // A new configuration has no products, and may have more to do than the routine.
    if (configured_.is_new) return false;
    complete_environment(env, has_reached_sub_builds(workspace_));

    const ninja::LogMark before(build_);
    Runner& runner = workspace_.runner;
    ReadWatch watch(spec_.watched(), holds_no_inputs, runner.progress());
    const auto run = [&] { ninja::build(runner, build_, tree.origin.targets, configured_.configuration.env); };
    const Findings problems = findings_of([&] { runner.reporting_to(watch, run); });
    if (problems.empty() && is_as_it_was(watch.accesses().read)) return true;
    // The whole build must see for itself what these rules read.
    ninja::forget_outputs(build_, before.outputs_built_since());
    return false;
  }

 private:
  void complete_environment(const Environment& env, bool has_sub_builds) {
    overlay(configured_.configuration.env, env);
    configured_.configuration.env["GIT_TRACE"] = spec_.git_trace();
    if (has_sub_builds) reach_sub_builds(spec_, workspace_, configured_.configuration.env);
  }

  // Release, unless the project has a default that will do. Only a configured build can tell.
  void configure_with_the_right_type() {
    const bool was_own = is_file(own_type_marker_);
    configure_with_type(was_own);
    if (has_optimized_default(spec_, build_, workspace_) == was_own) return;
    configure_with_type(!was_own);
    if (!fs::remove(own_type_marker_)) write_file(own_type_marker_, "");
  }

  void configure_with_type(bool is_own) {
    typed_spec_ = spec_;
    if (is_own) typed_spec_.build_type.clear();
    configured_ = configure_build(typed_spec_, workspace_);
  }

  // Ninja starts nothing while an input is missing, so the custom targets that code waits for run ahead, one by one.
  void make_byproducts(const Strings& wanted) const {
    Strings awaited;
    for (const auto& [name, target] : project_.targets) {
      if (!target.sources.empty() && (has(wanted, name) || has(wanted, "all")))
        append(awaited, project_.dependencies_of(name));
    }
    for (const auto& name : std::set(awaited.begin(), awaited.end())) {
      if (std::ranges::all_of(byproducts_, is_file)) return;
      if (project_.targets.at(name).file.empty())
        succeeds([&] { ninja::build(workspace_.runner, build_, {name}, configured_.configuration.env); });
    }
  }

  // CMake does not say which target generates a file that is installed, so if one is missing, all targets are built.
  // The same holds for a whole directory of the build, which may lack any number of files.
  void run_ninja(TargetChoice& choice) const {
    // Later builds will find the file in place, and must still keep it up to date.
    const fs::path marker = workspace_.directory / "builds-all-targets";
    if (is_file(marker)) add_once(choice.to_build, "all");
    if (!byproducts_.empty()) make_byproducts(choice.to_build);
    ninja::build(workspace_.runner, build_, choice.to_build, configured_.configuration.env);
    const auto is_missing = [&](const fs::path& path) {
      const bool may_lack_files =
          is_folder(path) && is_within(path, build_) && spec_.code.required.components.contains("");
      return may_lack_files || (is_within(path, workspace_.directory) && !fs::exists(path));
    };
    if (has(choice.to_build, "all") || std::ranges::none_of(choice.installed_sources, is_missing)) return;
    write_file(marker, "");
    run_ninja(choice);
  }

  // Once a generator has asked git, the answer stands in a file, which counts as one that the generator read.
  bool note_revision() const {
    if (!fs::remove(spec_.git_trace()) && !is_file(revision_file_)) return false;
    write_if_changed(revision_file_, git::state_of(spec_.original_of(spec_.source)));
    return true;
  }

  // Returns the files that the build read.
  Observations run_until_settled(TargetChoice& choice) const {
    Runner& runner = workspace_.runner;
    runner.progress().activity("building");
    SourceTracker tracker(build_, project_.compiles, workspace_);
    note_revision();
    tracker.update();
    Observations reads;
    for (int runs = 1; runs <= most_ninja_runs; ++runs) {
      // ThinLTO's cache goes by the bitcode, and would serve the old bytes of a file that the assembler includes.
      if (tracker.has_assembler_includes()) remove_tree(spec_.code.lto_cache());
      OutsideInputs outside(spec_, workspace_, {}, ninja::custom_commands(build_));
      ReadWatch watch(spec_.watched(), holds_no_inputs, runner.progress());
      const Findings problems = findings_of([&] { runner.reporting_to(watch, [&] { run_ninja(choice); }); });
      // The cache also keeps a module whose assembly had an error, and the next link would take it in silence.
      if (!problems.empty()) remove_tree(spec_.code.lto_cache());
      throw_if_error(problems);
      for (const auto& directory : watch.accesses().unwatched)
        reads.add(Observations::Kind::guess, directory, workspace_.hashes);
      std::set<fs::path> read = watch.accesses().read;
      if (note_revision()) read.insert(revision_file_);
      tracker.note_listings(watch.accesses());
      tracker.note_outside_inputs(outside.finish(read));
      const Strings changed = tracker.update(read);
      if (changed.empty() && !tracker.has_possible_edits()) break;
      if (!changed.empty() && runs < most_ninja_runs)
        runner.progress().note(describe_changes(changed) + " during the build, so Ninja runs again");
    }
    // With no run left to tell, they count as edits, and the next build redoes what they reach.
    if (tracker.has_possible_edits()) tracker.update();
    reads.add(tracker.sources());
    if (is_file(revision_file_))
      reads.add(Observations::Kind::revision, spec_.original_of(spec_.source), workspace_.hashes);
    return reads;
  }

  const BuildSpec& spec_;
  const Workspace& workspace_;
  fs::path build_ = workspace_.directory / "build";
  // Inside the build directory, where a new file is not taken for an edit.
  fs::path revision_file_ = build_ / "CMakeFiles/pgo-driver-revision";
  fs::path own_type_marker_ = workspace_.directory / "has-own-build-type";
  BuildSpec typed_spec_;
  ConfiguredBuild configured_;
  ProjectModel project_;
  Paths byproducts_;
};

Strings program_options_of(const fs::path& build) {
  Strings options;
  for (const auto& [name, entry] : cmake::read_cache(build)) {
    if (has({"OFF", "FALSE", "NO", "0"}, entry.value) && !name.starts_with("CMAKE_") && !name.starts_with("CPACK_") &&
        mentions(name, "(^|_)(test|example|program|tool|cli|app|bin|bench|misc|util|sample|exe|demo)"))
      options.push_back(name);
  }
  return options;
}

class Cmake : public BuildSystem {
 public:
  Cmake()
      : BuildSystem({.keys = {"caches", "preset", "trainer", "toolchain_file"},
                     .lists_commands = true,
                     .has_components_and_packages = true,
                     .includes_export = true}) {}

  std::string command_by_hand(const BuildSpec& spec) const override {
    const std::string cache = read_if_exists(spec.code.directory / "build/CMakeCache.txt");
    Strings configure{
        "cmake", "-B",    "by-hand",
        "-G",    "Ninja", fmt::format("-DCMAKE_BUILD_TYPE={}", between(cache, "\nCMAKE_BUILD_TYPE:STRING=", "\n"))};
    for (const auto& script : spec.caches) append(configure, {"-C", script});
    if (!spec.toolchain_file.empty()) append(configure, {"--toolchain", spec.toolchain_file});
    for (const auto& [name, value] : spec.defines) configure.push_back(fmt::format("-D{}={}", name, value));
    const std::string flags =
        spec.env.contains("CPPFLAGS") ? R"(CFLAGS="$CFLAGS $CPPFLAGS" CXXFLAGS="$CXXFLAGS $CPPFLAGS" )" : "";
    return flags + shell_join(configure) + R"( -DCMAKE_PROJECT_INCLUDE="$PGO_EXPORT/pgo.cmake" && )" +
           shell_join(concatenated({{"ninja", "-C", "by-hand", "all"}, spec.targets.build}));
  }

  // Every run checks for CMake and Ninja, since its rehearsal uses them.
  Findings check_tools(const fs::path& /*source*/) const override { return {}; }

  std::unique_ptr<Build> open(const BuildSpec& spec, const Workspace& workspace) const override {
    return std::make_unique<CmakeBuild>(spec, workspace);
  }

  // Configuring alone tells all of it.
  Survey survey(const BuildSpec& spec, const Workspace& workspace) const override {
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

  ProjectModel describe(const Tree& tree) const override { return cmake::read_codemodel(tree.origin.build_directory); }
  void trim(const Tree& tree) const override { trim_build(tree); }

  std::optional<PendingWork> pending_work(const Tree& tree) const override {
    if (is_trimmed(tree.directory)) return std::nullopt;
    const auto steps = ninja::next_steps(tree.directory, tree.origin.targets);
    if (!steps) return PendingWork{"Ninja does not say what it has to do"};
    if (steps->empty()) return std::nullopt;
    const auto makes_code = [](const std::string& step) { return mentions(step, "^(Building|Linking|Scanning|Re-)"); };
    // What a rule writes into a copy of the source shows only in a whole build.
    const bool is_routine = tree.origin.source_copy.empty() && std::ranges::none_of(*steps, makes_code);
    return PendingWork{fmt::format("Ninja has work to do ({})", shorten(steps->front(), 80)), is_routine};
  }

  bool build_tests(const Tree& tree, Runner& runner) const override {
    const fs::path& build = tree.origin.build_directory;
    if (log_lines_with(runner.inspect("list-tests", {{"ctest", "-N"}, {}, build}).log, {"  Test "}, 1).empty())
      return false;
    // A test program that does not compile is a test that fails.
    runner.inspect("build-tests",
                   {{"ninja", "-k", "0", "-j", std::to_string(runner.jobs()), "all"}, clean_environment(), build});
    return true;
  }

  void install(const Tree& tree, const StagingArea& area, Runner& runner) const override {
    if (area.components.empty()) install_component(tree, area, "", runner);
    for (const auto& component : area.components) {
      const size_t before = files_below(area.top).size();
      install_component(tree, area, component, runner);
      if (files_below(area.top).size() > before) continue;
      fail(codes::tool_failed, fmt::format("the component \"{}\" installed no file", component),
           "Add what builds it to the build's targets.");
    }
  }

 private:
  static void install_component(const Tree& tree, const StagingArea& area, const std::string& component,
                                Runner& runner) {
    Command command{{"cmake", "--install", tree.origin.build_directory, "--prefix", area.prefix}, clean_environment()};
    if (!component.empty()) append(command.argv, {"--component", component});
    command.env["DESTDIR"] = area.top;
    const ToolRun run = runner.require(component.empty() ? "install" : "install-" + component, command);
    // A rule with install(CODE) usually ignores the status of what it runs.
    if (const Strings errors = log_lines_with(run.log, {"CMake Error"}, 1); !errors.empty()) {
      throw Failure(run.blame(error(codes::tool_failed, "an install rule failed, although CMake went on: " + errors[0],
                                    "The files after it may be missing. A rule that writes into the prefix must put "
                                    "$ENV{DESTDIR} in front of it.")));
    }
  }
};

}  // namespace

const BuildSystem& cmake_system() {
  static const Cmake instance;
  return instance;
}

}  // namespace pgo
