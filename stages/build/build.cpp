#include "stages/build/build.hpp"

#include <algorithm>

#include "driver/build_system/build_system.hpp"
#include "driver/build_system/header_search.hpp"
#include "driver/build_system/isolation.hpp"
#include "driver/build_system/launcher.hpp"
#include "driver/compiler/front_end_cache.hpp"
#include "driver/compiler/proof.hpp"
#include "driver/compiler/runtimes.hpp"
#include "driver/profile/fit.hpp"
#include "driver/tools/compiler_cache.hpp"
#include "stages/build/exclusions.hpp"
#include "stages/build/lto_hazards.hpp"
#include "stages/build/optimization.hpp"
#include "stages/build/profile_use.hpp"

namespace pgo {
namespace {

// Throws if the tree lacks a binary or a component that a later stage asks of it, or of another build of the project.
void check_requirements(const BuildRequest& request, const Tree& tree, const ProjectModel& project) {
  for (const auto& name : request.spec.targets.optimize.value_or(Strings{})) {
    if (project.is_partial) tree.select(name, request.spec.targets.optimize_at);
  }
  std::vector<Requirements> all = request.required_of_peers;
  all.push_back(request.spec.code.required);
  for (const auto& required : all) {
    for (const auto& [target, where] : required.binaries) tree.select(target, where);
    choose_targets(request.spec.targets, project, required.components);
    if (const std::string* by = required.asker_of(Need::cpack);
        by != nullptr && !is_file(tree.directory / "CPackConfig.cmake")) {
      fail(codes::invalid_recipe, fmt::format("{} is to make a package, and the project does not include(CPack)", *by),
           "Turn its packaging on through project.defines, or use \"archive\" instead of \"package\".");
    }
    if (const std::string* by = required.asker_of(Need::relocations);
        by != nullptr && std::ranges::any_of(tree.optimized(), &Binary::is_trainer)) {
      throw Failure(request.spec.targets.build_at.complaint(
          fmt::format("the product is a static library, and {} needs a linked file to rewrite", *by),
          R"(Write "extends": "pgo", or build the library as a shared one.)"));
    }
    if (!required.needs.empty() && tree.optimized().empty()) {
      throw Failure(request.spec.targets.build_at.complaint(
          "no executable or shared library is among the targets, so there is nothing to optimize",
          "Name the program that your workloads run. For a static library, that can be a \"trainer\" of your own."));
    }
  }
}

// Throws stale-profile, if the source does not even mention the functions of the profile.
void refuse_foreign_profile(const BuildRequest& request, const CompileCommands& commands) {
  if (!request.profile || !request.spec.code.profile) return;
  const ProfileCounts counts = by_function(request.profile->counts());
  if (!is_of_another_program(counts, commands, request.spec.source)) return;
  Strings names;
  for (const auto& function : hot_functions(counts, 3)) names.push_back(brief_name(function.name));
  fail(codes::stale_profile,
       fmt::format("the profile from \"{}\" is of another program: this source does not mention its functions ({})",
                   request.spec.code.profile->stage, join(names, ", ")),
       "Import a profile of this program, or train one.");
}

// The one way in which anything is built, whatever the compiler and the build system.
class BuildPipeline {
 public:
  BuildPipeline(BuildRequest request, const Workspace& workspace)
      : request_(std::move(request)),
        workspace_(workspace),
        build_(build_system(spec_.system).open(spec_, workspace)) {}

  Outputs run() {
    const ProjectModel planned = build_->configure();
    const TargetChoice choice = choose_targets(spec_.targets, planned, code_.required.components);
    exclude_by_role(planned, choice, request_.spec);
    usual_lto_exclusions_ = code_.exclusions.lto;
    settle_exclusions(planned);

    // What the commands alone can show is checked before anything is compiled.
    const Findings early = check_commands(planned, choice);
    ProfileInUse profile(request_, planned, workspace_, outputs_.findings);
    if (code_.profile) profile.redo_what_it_outdates(*build_);
    build_runtimes(planned.compiles, code_, workspace_);

    BuildResult built = compile(choice);
    const bool has_other_hazards = keep_hazards_from_lto(built.project);
    if (profile.adopt_call_ids(built.project.compiles, *build_) || has_other_hazards) built = compile(choice);
    const ProjectModel& project = built.project;
    const TargetChoice made = choose_targets(spec_.targets, project, code_.required.components);
    append(outputs_.findings, planned.is_partial ? check_commands(project, made, true) : early);
    outputs_.reads = spec_.copy == nullptr ? built.reads : spec_.copy->about_originals(built.reads, workspace_.hashes);

    Tree tree = open_binaries(made, built);
    digest(tree);
    profile.account(project.compiles, tree, outputs_);
    if (!code_.as_is)
      tree.origin.optimization =
          optimization_of(request_, project.compiles, *workspace_.toolchain, profile.thresholds());
    add_statistics(project);
    outputs_.tree = std::move(tree);
    return outputs_;
  }

  bool do_routine_work(const Outputs& earlier) {
    const Tree& tree = require_figure(earlier.tree, "its binaries");
    return build_->do_routine_work(tree, environment(), [&](const std::set<fs::path>& read) {
      const auto is_known = [&](const fs::path& file) { return earlier.reads.files().contains(file); };
      return std::ranges::all_of(read, is_known) &&
             list_contents(tree.directory, spec_.copy, workspace_.hashes).digest == tree.digest &&
             earlier.reads.changed(workspace_.hashes).empty();
    });
  }

 private:
  Tree tree_of(const TargetChoice& choice) const {
    return {workspace_.directory / "build", spec_.original_of(spec_.source), choice.binaries, spec_.emulator};
  }

  // Only objects show them. They are remembered, so that a later build is compiled once. Returns whether they changed.
  bool keep_hazards_from_lto(const ProjectModel& project) {
    const bool is_at_risk = code_.has_lto() && !code_.compiler().traits().has_llvm_back_end;
    const auto hazards = is_at_risk ? find_lto_hazards(project) : std::map<std::string, std::string>{};
    for (const auto& [file, reason] : hazards)
      outputs_.statistics.member("without_lto").set(spec_.original_of(file), reason);
    if (hazards == load_json(hazards_file()).text_members()) return false;
    write_file(hazards_file(), Json(hazards).dump());
    settle_exclusions(project);
    return true;
  }

  fs::path hazards_file() const { return workspace_.directory / "lto-hazards.json"; }

  void settle_exclusions(const ProjectModel& project) {
    Strings& without_lto = request_.spec.code.exclusions.lto = usual_lto_exclusions_;
    for (const auto& [file, reason] : load_json(hazards_file()).text_members()) {
      const bool is_compiled = std::ranges::count(project.compiles, fs::path(file), &CompileCommand::source) > 0;
      if (is_compiled || (project.is_partial && is_file(file))) without_lto.push_back(file);
    }
    const FileExclusions before = FileExclusions::load(code_.exclusions_file());
    const FileExclusions now = file_exclusions_of(spec_);
    if (before.to_text() == now.to_text()) return;
    build_->redo_the_unlisted();
    build_->redo(
        [&](const CompileCommand& each) { return before.treatment_of(each.source) != now.treatment_of(each.source); });
    write_file(code_.exclusions_file(), now.to_text());
  }

  Findings check_commands(const ProjectModel& project, const TargetChoice& choice, bool is_built = false) const {
    const CompileCommands& commands = project.compiles;
    const bool knows_all = is_built || !project.is_partial;
    if (knows_all && commands.empty() && !code_.as_is) refuse_build_without_compiles();
    const Tree tree = tree_of(choice);
    Findings findings = check_optimization_level(commands);
    if (!code_.as_is) {
      append(findings, prove_compile_commands(commands, code_, *workspace_.toolchain));
      append(findings, check_profile_runtime(commands, code_, *workspace_.toolchain));
    }
    append(findings, prove_link_commands(project, tree, code_));
    throw_if_error(findings);
    if (!knows_all) return findings;
    if (!is_built && code_.exclusions.profile.empty()) check_exclusions(spec_, commands, {});
    if (!is_built && !spec_.targets.build.empty()) check_requirements(request_, tree, project);
    if (request_.doubts_profile) refuse_foreign_profile(request_, commands);
    return findings;
  }

  Environment environment() const {
    Environment env;
    if (code_.shares_front_end) prepare_sharing(workspace_.shared, spec_.front_end_cache, spec_.front_end_bytes, env);
    overlay(env, spec_.env);
    return env;
  }

  BuildResult compile(const TargetChoice& choice) {
    Environment env = environment();
    CompilerCacheWatch compiler_cache(spec_.launcher, workspace_.runner, env);
    workspace_.runner.progress().allow_others(true);
    BuildResult built = build_->compile(choice, env);
    append(outputs_.findings, built.findings);
    append(outputs_.findings, compiler_cache.finish(outputs_.statistics));
    return built;
  }

  Tree open_binaries(const TargetChoice& choice, const BuildResult& built) {
    Tree tree = tree_of(choice);
    std::erase_if(tree.binaries, [](const Binary& binary) { return !is_file(binary.file); });
    // For a library with a version, the target may be a link to the real file.
    for (auto& binary : tree.binaries) binary.file = fs::canonical(binary.file);
    tree.origin = built.origin;
    tree.origin.system = spec_.system;
    tree.origin.static_libraries = choice.static_libraries;
    tree.origin.processor_flags = processor_flags(built.project.compiles);
    tree.origin.splits_dwarf = std::ranges::any_of(
        built.project.compiles, [](const auto& each) { return has(each.arguments, "-gsplit-dwarf"); });
    if (spec_.copy != nullptr) {
      tree.origin.source_copy = spec_.copy->directory();
      tree.origin.compiled_source = spec_.source;
    }

    Paths sources;
    for (const auto& [file, hash] : outputs_.reads.files()) {
      const bool is_copied = spec_.copy != nullptr && is_within(file, spec_.copy->tree().base);
      if (is_c_family_source(file)) sources.push_back(is_copied ? spec_.copy->place_of(file) : fs::path(file));
    }
    check_exclusions(spec_, built.project.compiles, sources);
    check_requirements(request_, tree, built.project);
    append(outputs_.findings, prove_binaries(tree, code_, workspace_.runner));
    // The training says which ExternalProjects have another compiler, and whether they are hot.
    if ((code_.instrument || code_.profile) && !built.project.is_partial)
      append(outputs_.findings,
             prove_no_other_compiler(tree, built.project.compiles, sources, file_exclusions_of(spec_), spec_.source));
    throw_if_error(outputs_.findings);
    return tree;
  }

  void digest(Tree& tree) {
    Contents contents = list_contents(tree.directory, spec_.copy, workspace_.hashes);
    tree.digest = contents.digest;
    tree.origin.outline = contents.outline;
    append(tree.origin.install_inputs, contents.install_scripts);
    outputs_.other_files = std::move(contents.files);
    outputs_.reads.add(contents.linked);
  }

  void add_statistics(const ProjectModel& project) {
    if (code_.shares_front_end) outputs_.statistics.set("front_end", sharing_statistics(project.compiles));
    if (!code_.profile || code_.profile->untrained_targets.empty()) return;
    Strings built = code_.profile->untrained_targets;
    std::erase_if(built, [&](const auto& name) {
      return !project.targets.contains(name) || !is_file(project.targets.at(name).file);
    });
    outputs_.statistics.set("untrained_targets", built);
  }

  BuildRequest request_;
  const BuildSpec& spec_ = request_.spec;
  const CodeOptions& code_ = spec_.code;
  const Workspace& workspace_;
  std::unique_ptr<Build> build_;
  Strings usual_lto_exclusions_;
  Outputs outputs_;
};

}  // namespace

Outputs build(BuildRequest request, const Workspace& workspace) {
  install_launcher(workspace);
  Outputs outputs;
  const Findings findings = run_isolated(BuildSpec(request.spec), workspace, [&](const BuildSpec& isolated) {
    request.spec = isolated;
    outputs = BuildPipeline(request, workspace).run();
  });
  append(outputs.findings, findings);
  return outputs;
}

bool do_routine_work(BuildRequest request, const Workspace& workspace, const Outputs& earlier) {
  install_launcher(workspace);
  bool is_as_it_was = false;
  run_isolated(BuildSpec(request.spec), workspace, [&](const BuildSpec& isolated) {
    request.spec = isolated;
    is_as_it_was = BuildPipeline(request, workspace).do_routine_work(earlier);
  });
  return is_as_it_was;
}

std::optional<PendingWork> pending_work(const Tree& tree) {
  if (auto change = changed_source_of(tree)) return change;
  if (const Strings headers = HeaderSearch::load(tree.directory).find_new(); !headers.empty())
    return PendingWork{short_path(headers[0]) + " is new"};
  return build_system(tree.origin.system).pending_work(tree);
}

}  // namespace pgo
