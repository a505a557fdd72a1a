#include "stages/build/build.hpp"

#include <algorithm>

#include "driver/build_system/configure.hpp"
#include "driver/build_system/contents.hpp"
#include "driver/build_system/default_build.hpp"
#include "driver/build_system/source_tracker.hpp"
#include "driver/build_system/sub_builds.hpp"
#include "driver/build_system/targets.hpp"
#include "driver/build_system/trim.hpp"
#include "driver/compiler/proof.hpp"
#include "driver/compiler/runtimes.hpp"
#include "driver/compiler/sharing.hpp"
#include "driver/formats/function_list.hpp"
#include "driver/profile/fit.hpp"
#include "driver/tools/compiler_cache.hpp"
#include "driver/tools/ninja.hpp"
#include "stages/build/checks.hpp"
#include "stages/build/exclusions.hpp"
#include "stages/build/optimization.hpp"
#include "stages/build/profile_use.hpp"
#include "stages/build/through_wrapper.hpp"

namespace pgo {
namespace {

// Without a limit, a project that rewrites one of its own sources in each build would be rebuilt for ever.
constexpr int most_ninja_runs = 3;

using Commands = std::vector<cmake::CompileCommand>;

void refuse_foreign_profile(const Profile& profile, const std::string& stage, const Commands& commands,
                            const fs::path& source) {
  const ProfileCounts counts = by_function(profile.counts());
  if (!is_of_another_program(counts, commands, source)) return;
  Strings names;
  for (const auto& function : hot_functions(counts, 3)) names.push_back(brief_name(function.name));
  fail(codes::stale_profile,
       fmt::format("the profile from \"{}\" is of another program: this source does not mention its functions ({})",
                   stage, join(names, ", ")),
       "Import a profile of this program, or train one.");
}

// The stale share is taken from a list beside each object. An object that has lost its list must be compiled again.
void redo_objects_without_lists(const Commands& commands, const fs::path& build) {
  std::set<std::string> objects;
  for (const auto& command : commands) {
    if (command.object.extension() == ".o" && is_file(command.object) && !is_file(function_list_of(command.object)))
      objects.insert(command.object);
  }
  ninja::forget_outputs(build, objects);
}

void redo_what_used_the_profile(const BuildSpec& spec, const Commands& commands, const fs::path& build) {
  std::set<std::string> outputs = ninja::built_outputs(build);
  const FileExclusions exclusions = file_exclusions_of(spec);
  for (const auto& command : commands) {
    if (exclusions.treatment_of(command.source).without_profile) outputs.erase(command.object);
  }
  ninja::forget_outputs(build, outputs);
  remove_tree(spec.code.lto_cache());
}

// All that the commands alone can show is checked before anything is compiled.
Findings check_commands(const BuildRequest& request, const cmake::Codemodel& project, const Commands& commands,
                        const Tree& tree, const Workspace& workspace) {
  const BuildSpec& spec = request.spec;
  const CodeOptions& code = spec.code;
  Findings findings = check_optimization_level(commands);
  if (!code.as_is) {
    if (!commands.empty() || !project.has_external_projects)
      append(findings, prove_compile_commands(commands, code, *workspace.toolchain));
    append(findings, check_profile_runtime(commands, code, *workspace.toolchain));
  }
  append(findings, prove_link_commands(project, tree, code));
  throw_if_error(findings);
  if (project.has_external_projects) return findings;
  check_exclusions(spec, commands);
  if (!spec.targets.build.empty()) check_requirements(request, tree, project);
  if (request.profile && code.profile && request.doubts_profile)
    refuse_foreign_profile(*request.profile, code.profile->stage, commands, spec.source);
  return findings;
}

Strings built_among(Strings names, const cmake::Codemodel& project) {
  std::erase_if(names, [&](const auto& name) {
    return !project.targets.contains(name) || !is_file(project.targets.at(name).file);
  });
  return names;
}

// CMake does not say which target generates a file that is installed, so if one is missing, all targets are built.
void run_ninja(const cmake::Configuration& configuration, TargetChoice& choice, Runner& runner) {
  // Later builds will find the file in place, and must still keep it up to date.
  const fs::path marker = configuration.build.parent_path() / "builds-all-targets";
  if (is_file(marker)) add_once(choice.to_build, "all");
  ninja::build(runner, configuration.build, choice.to_build, configuration.env);
  const auto is_missing = [&](const fs::path& path) {
    return is_within(path, configuration.build) && !fs::exists(path);
  };
  if (has(choice.to_build, "all") || std::ranges::none_of(choice.installed_sources, is_missing)) return;
  write_file(marker, "");
  choice.to_build.emplace_back("all");
  ninja::build(runner, configuration.build, choice.to_build, configuration.env);
}

// Returns the files that the build read.
Observations compile(const BuildSpec& spec, const cmake::Configuration& configuration, const Commands& commands,
                     TargetChoice& choice, bool wrote_into_source, const Workspace& workspace) {
  Runner& runner = workspace.runner;
  runner.progress().activity("building");
  if (spec.code.required.has(Need::test_programs)) add_once(choice.to_build, "all");
  if (spec.code.profile) redo_objects_without_lists(commands, configuration.build);
  SourceTracker tracker(configuration.build, commands, workspace);
  tracker.update();
  for (int runs = 1;; ++runs) {
    // ThinLTO's cache goes by the bitcode, and would serve the old bytes of a file that the assembler includes.
    if (tracker.has_assembler_includes()) remove_tree(spec.code.lto_cache());
    ReadWatch watch(watchable({spec.source}), is_work_directory, runner.progress());
    if (runs == 1 && !wrote_into_source && !tracker.generates_outside_its_directory())
      watch.allow_others_until_a_write();
    try {
      runner.reporting_to(watch, [&] { run_ninja(configuration, choice, runner); });
    } catch (const Failure&) {
      // The cache also keeps a module whose assembly had an error, and the next link would take it in silence.
      remove_tree(spec.code.lto_cache());
      throw;
    }
    const Strings changed = tracker.update(watch.accesses().read);
    if (changed.empty() && !tracker.has_possible_edits()) return tracker.sources();
    if (runs == most_ninja_runs) {
      // With no run left to tell, they count as edits, and the next build redoes what they reach.
      if (tracker.has_possible_edits()) tracker.update();
      return tracker.sources();
    }
    if (!changed.empty()) runner.progress().note(describe_changes(changed) + " during the build, so Ninja runs again");
  }
}

}  // namespace

Outputs build(BuildRequest request, const Workspace& workspace) {
  if (request.spec.system != SystemKind::cmake) return build_through_wrapper(request, workspace);
  request.spec.code.renames_generated_sources = !request.spec.code.is_gcc;
  const BuildSpec& spec = request.spec;
  const CodeOptions& code = spec.code;
  const Features usual_features = request.is_delivered && !code.as_is && !code.is_gcc && spec.toolchain_file.empty()
                                      ? default_features(spec, workspace)
                                      : Features{};
  forget_trimming(workspace.directory / "build");
  auto [configuration, configure_reads, wrote_into_source] = configure_build(spec, workspace);
  const cmake::Codemodel project = cmake::read_codemodel(configuration.build);
  Commands commands = cmake::read_compile_commands(configuration.build);
  TargetChoice choice = choose_targets(spec.targets, project, code.required.components);
  exclude_trainers(choice, commands, request.spec.code.exclusions);
  // A change of exclusions would restart all the sub-builds.
  if (!code.as_is && !project.has_external_projects)
    exclude_build_tools(build_tools(choice, project), commands, request.spec.code.exclusions);
  if (project.has_external_projects && have_exclusions_changed(spec)) {
    // The objects of sub-builds cannot be picked out, so all start afresh.
    remove_tree(configuration.build);
    update_exclusions(spec, {});
    return build(request, workspace);
  }
  update_exclusions(spec, commands);
  Tree tree{configuration.build, spec.source, choice.binaries, spec.emulator};

  Outputs outputs{.reads = std::move(configure_reads),
                  .findings = check_commands(request, project, commands, tree, workspace)};
  if (!usual_features.empty())
    append(outputs.findings, compare_features(usual_features, features_of(configuration.build), *workspace.toolchain));

  const ProfileInUse profile(request, commands, !project.has_external_projects, workspace, outputs.findings);
  if (profile.has_replaced_its_file()) redo_what_used_the_profile(spec, commands, configuration.build);
  build_runtimes(commands, code, workspace);
  if (project.has_external_projects) reach_sub_builds(spec, workspace, configuration.env);
  if (code.shares_front_end)
    prepare_sharing(workspace.shared, spec.front_end_cache, spec.front_end_bytes, configuration.env);
  CompilerCacheWatch compiler_cache(spec.launcher, workspace.runner, configuration.env);
  outputs.reads.add(compile(spec, configuration, commands, choice, wrote_into_source, workspace));
  append(outputs.findings, compiler_cache.finish(outputs.statistics));
  if (project.has_external_projects) {
    add_sub_builds(spec.targets, tree, commands);
    check_exclusions(spec, commands);
  }
  if (commands.empty() && !code.as_is) throw_if_error(prove_compile_commands(commands, code, *workspace.toolchain));
  if (code.shares_front_end) outputs.statistics.set("front_end", sharing_statistics(commands));

  std::erase_if(tree.binaries, [](const Binary& binary) { return !is_file(binary.file); });
  // For a target with a VERSION, CMake names a link to the real file.
  for (auto& binary : tree.binaries) binary.file = fs::canonical(binary.file);
  check_requirements(request, tree, project);
  append(outputs.findings, prove_binaries(tree, code, workspace.runner));
  throw_if_error(outputs.findings);

  Contents contents = list_contents(tree.directory, workspace.hashes);
  outputs.other_files = std::move(contents.files);
  outputs.reads.add(contents.linked);
  tree.digest = contents.digest;
  tree.origin = {.build_directory = tree.directory,
                 .targets = choice.to_build,
                 .has_install_rules = !project.install_rules.empty(),
                 .install_inputs = choice.installed_sources,
                 .install_prefix = cmake::read_cache(tree.directory)["CMAKE_INSTALL_PREFIX"].value,
                 .splits_dwarf = std::ranges::any_of(
                     commands, [](const auto& command) { return has(command.arguments, "-gsplit-dwarf"); })};
  append(tree.origin.install_inputs, contents.install_scripts);
  profile.account(commands, tree, outputs);
  tree.origin.static_libraries = choice.static_libraries;
  if (!code.as_is) tree.origin.optimization = optimization_of(request, commands, *workspace.toolchain);
  if (code.profile && !code.profile->untrained_targets.empty())
    outputs.statistics.set("untrained_targets", built_among(code.profile->untrained_targets, project));
  outputs.tree = std::move(tree);
  return outputs;
}

std::optional<std::string> pending_work(const Tree& tree) {
  if (tree.origin.system != SystemKind::cmake) return std::nullopt;
  if (const auto header = SourceTracker::find_new_header(tree.directory)) return short_path(*header) + " is new";
  if (is_trimmed(tree.directory)) return std::nullopt;
  return ninja::pending_work(tree.directory, tree.origin.targets);
}

}  // namespace pgo
