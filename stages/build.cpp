// The `build` stage: builds the project with the flags that the graph calls for.
#include "stages/build/build.hpp"

#include <algorithm>
#include <ranges>

#include "driver/build_system/build_system.hpp"
#include "driver/build_system/cmake/preset.hpp"
#include "driver/build_system/llvm_checkout.hpp"
#include "driver/profile/gates.hpp"
#include "driver/tools/build_environment.hpp"
#include "driver/tools/cmake.hpp"
#include "driver/util/machine.hpp"
#include "driver/workload/checks.hpp"
#include "driver/workload/notes.hpp"
#include "driver/workload/trial.hpp"
#include "stages/build/settings.hpp"
#include "stages/kinds.hpp"
#include "stages/rehearsal.hpp"

namespace pgo {
namespace {

// The runtime keeps at most this many values for a site, so with as many counters it cannot run out.
constexpr uint64_t default_value_counters = 24;

// The first build of a configuration tries the workloads of the later ones, in the order in which they will run.
std::vector<const Workload*> workloads_to_try(const Solution& solution, const std::string& build) {
  const SolvedStage& own = solution.at(build);
  std::map<size_t, const Workload*> by_position;
  for (const auto& [name, solved] : solution) {
    const auto& tree = solved.offer.tree;
    if (!tree || !own.offer.tree || tree->form != TreeOffer::Form::built ||
        tree->configuration != own.offer.tree->configuration)
      continue;
    if (solved.position < own.position) return {};
    for (const auto& [stage, workload] : solved.required.workloads) by_position[solution.at(stage).position] = workload;
  }
  // A stage that writes anywhere may make the files that a later workload reads.
  size_t end = SIZE_MAX;
  for (const auto& [name, solved] : solution) {
    if (solved.writes_anywhere && solved.position > own.position) end = std::min(end, solved.position);
  }
  std::vector<const Workload*> workloads;
  for (const auto& [position, workload] : by_position) {
    // Stop at the very next stage: its workload needs no trial, and later ones may read what it writes.
    if (position >= end || position == own.position + 1 || workload == nullptr || !workload->references.empty()) break;
    if (std::ranges::none_of(workloads,
                             [&, &next = workload](const Workload* each) { return each->name == next->name; }))
      workloads.push_back(workload);
  }
  return workloads;
}

// The directories that the user names may hold their own files too.
Paths stores_of(const RunPlaces& places) {
  Paths stores;
  if (!places.profile_store.empty()) stores = {places.profile_store / "profiles-v1", places.profile_store / "races-v1"};
  if (!places.front_end_cache.empty()) stores.push_back(places.front_end_cache / "front-end-v1");
  return stores;
}

class BuildStage : public Stage {
 public:
  BuildStage(const std::string& name, const Fields& fields)
      : Stage(name, fields),
        project_(read_project(fields.recipe().fields(fields.uses()).object("project", "project"), fields)),
        profile_(fields.reference("profile", Reference::Wants::profile)),
        stale_gate_(fields.object("gates", "stale_gates")) {
    traits_ = {.incremental = true, .only_produces = true, .load = Traits::Load::job_slots};
    code_.instrument = profile_kind_named(fields.choice("instrument", {"ir", "cs", "frontend"}).value_or(""));
    code_.lto = fields.choice("lto", {"off", "thin", "full"}).value_or("");
    code_.atomic = fields.boolean("atomic").value_or(true);
    chooses_atomics_ = !fields.has("atomic");
    code_.value_counters = fields.integer("value_counters", 1, 255).value_or(default_value_counters);
    if (code_.instrument == ProfileKind::cs && !profile_) {
      fields.complain("instrument", "context-sensitive counters go into a build that uses a first profile",
                      "Add \"profile\".");
    } else if (code_.instrument && code_.instrument != ProfileKind::cs && profile_) {
      fields.complain("instrument", "clang cannot use a profile and make the same kind in one build",
                      R"(Write "instrument": "cs", or remove "profile".)");
    }
    read_helper(fields, "huge_heap", "huge-heap.c");
    read_helper(fields, "huge_code", "huge-code.c");
    code_.as_is = fields.boolean("as_is").value_or(false);
    const Fields programs = fields.object("programs", "programs");
    code_.programs = programs.has("targets") ? programs.texts("targets") : project_.optimize.value_or(project_.targets);
    code_.program_flags = programs.texts("flags");
    code_.program_link_flags = programs.texts("link_flags");
    if (code_.program_link_flags.empty() && code_.program_helpers.empty()) code_.programs.clear();
    check_keys_for_system(project_, fields);
    if (code_.as_is) {
      for (const char* key :
           {"instrument", "profile", "lto", "flags", "link_flags", "programs", "huge_heap", "huge_code"}) {
        if (fields.has(key))
          fields.complain(key, "adds flags, and an \"as_is\" build gets none",
                          "Remove the key. \"defines\" and \"env\" still apply.");
      }
      return;
    }
    for (const char* variable : {"CMAKE_C_COMPILER", "CMAKE_CXX_COMPILER"}) {
      const auto define = project_.defines.find(variable);
      if (define == project_.defines.end() || !define->second) continue;
      fields.recipe().complain(
          define->second->where.complaint("the driver chooses the compiler", "Use \"toolchain\" or --llvm."));
    }
  }

  Offer connect(Links& links) override {
    links.complain(check_profile_variable(project_.env, true));
    const fs::path source = project_.source.path();
    if (!code_.as_is) fit_to_compiler(links);
    TreeOffer tree{.build_stage = name(),
                   .instrumented = code_.instrument,
                   .lto = code_.lto,
                   .emulated = !project_.emulator.empty(),
                   .bolt_runtime = project_.bolt_runtime ? project_.bolt_runtime->path() : fs::path(),
                   .compilation = code_.as_is ? name() : Json(Strings{source, links.toolchain().key()}).dump(),
                   .configuration =
                       Json(std::vector<Json>{source, project_.targets, project_.optimize, expand_all(project_.caches),
                                              expand_environment(project_.defines, {}), project_.preset})
                           .dump(),
                   .takes_flags = !code_.as_is,
                   .bolt_exclusions = project_.exclusions.bolt,
                   .system = project_.system(),
                   .source = source};
    if (profile_) {
      offered_profile_ = links.profile(profile_->stage);
      tree.training = offered_profile_.training;
      tree.learns_from = offered_profile_.learns_from;
      tree.profile_stage = profile_->stage;
      links.complain(objections_to(*profile_, offered_profile_));
    }
    return {.tree = tree};
  }

  void accept(const Solution& solution, Offer& own) override {
    if (const auto& profile = profile_ ? solution.at(profile_->stage).offer.profile : std::nullopt)
      code_.required = profile->of_its_users;
    code_.required.add(solution.at(name()).required);
    for (const Need need : {Need::relocations, Need::bolt_runtime}) {
      const std::string* asker = code_.required.asker_of(need);
      if (asker != nullptr && solution.contains(*asker) && solution.at(*asker).is_candidate) code_.wishes.insert(need);
    }
    TreeOffer& tree = own.tree.value();
    tree.built_for = code_.required;
    prefix_ = code_.required.prefix;
    for (const auto& [other, solved] : solution) {
      const auto& made = solved.offer.profile;
      if (made && made->training != nullptr && made->trained_stage == name()) trainings_.push_back(made->training);
      const auto& offered = solved.offer.tree;
      if (other == name() || !offered || offered->form != TreeOffer::Form::built) continue;
      // The prefix can end up in the code, and the code must be the same in training and in the benchmark.
      if (!prefix_ && offered->source == tree.source) prefix_ = solved.required.prefix;
      if (offered->configuration == tree.configuration) required_of_peers_.push_back(solved.required);
      has_sibling_ = has_sibling_ || offered->compilation == tree.compilation;
    }
    trials_ = workloads_to_try(solution, name());
    // An emulator has threads of its own.
    chooses_atomics_ = chooses_atomics_ && code_.instrument && compiler().notices_shared_counters &&
                       project_.emulator.empty() && !trainings_.empty() && code_.required.components.empty();
  }

  Strings tools() const override {
    if (code_.as_is) return {};
    Strings wanted{parts::cc, parts::cxx};
    if (project_.use_lld || !compiler().has_llvm_back_end) wanted.emplace_back(parts::linker);
    if (code_.has_lto()) append(wanted, {parts::archiver, parts::indexer});
    if (profile_ && (offered_profile_.kind != ProfileKind::frontend || !project_.exclusions.profile_functions.empty()))
      wanted.emplace_back(parts::profile_tool);
    if (code_.instrument && !project_.profile_runtime) wanted.emplace_back(parts::profile_runtime);
    return wanted;
  }

  Findings check_inputs(const Recipe& recipe) const override {
    Findings findings = check_project(project_, recipe);
    if (project_.is_llvm && findings.empty() && is_folder(project_.source.path())) {
      const auto names = project_.defines | std::views::keys;
      findings = check_llvm_checkout(project_.source.path(), {names.begin(), names.end()});
    }
    append(findings, objections_to_requirements());
    append(findings, system().check_tools(project_.source.path()));
    return findings;
  }

  Findings check_machine() const override {
    Findings findings = cmake::check_installation();
    if (!find_helper("pgo-launcher")) {
      findings.push_back(error(codes::missing_tool,
                               fmt::format("pgo-launcher is not beside {}", own_executable().string()),
                               "Keep the two programs together, or install them with `cmake --install`."));
    }
    return findings;
  }

  void rehearse(Rehearsal& rehearsal) const override {
    if (code_.as_is) return;
    Json stage = Json::object({{"kind", "build"}});
    const auto profile = profile_ ? rehearsal.find(profile_->stage) : std::nullopt;
    if (profile) stage.set("profile", *profile);
    if (code_.instrument)
      stage.set("instrument",
                code_.instrument == compiler().profiles[0] || (code_.instrument == ProfileKind::cs && !profile)
                    ? "ir"
                    : to_string(*code_.instrument));
    if (code_.instrument) stage.set("atomic", code_.atomic);
    if (!code_.lto.empty()) stage.set("lto", code_.lto);
    add_probe_keys(project_, stage);
    rehearsal.add(name(), stage);
    for (const char* program : {"cmake", "ninja"}) rehearsal.use_program(program);
  }

  Description describe(const StageView& view) const override {
    const BuildSpec spec = spec_for(view);
    Description description{
        .summary =
            fmt::format("build {} of {}", spec.targets.build.empty() ? "all targets" : join(spec.targets.build, ", "),
                        spec.source.string()),
        .flags = plan_flags(spec.code).flags};
    if (code_.as_is) description.summary += ", as it is: with its default compiler and no flag of the driver's";
    description.details = describe_settings(spec, project_.preset);
    return description;
  }

  void declare(const StageView& view, Inputs& inputs) const override {
    const BuildSpec spec = spec_for(view);
    declare_inputs(spec, project_, view.resolver(spec.source), inputs);
    if (accepts_differences()) inputs.setting("the install's gates", true, Scope::local);
  }

  std::optional<PendingWork> outdated(const StageView& view, const Outputs& earlier) const override {
    const Tree& tree = require_figure(earlier.tree, "its binaries");
    if (tree.origin.expects_one_thread && (!chooses_atomics_ || needs_atomics(view)))
      return PendingWork{"it needs atomic counters"};
    return pending_work(tree);
  }

  bool do_routine_work(const StageView& view, const Workspace& workspace, const Outputs& earlier) const override {
    return pgo::do_routine_work(request_for(view), workspace, earlier);
  }

  Outputs run(const StageView& view, const Workspace& workspace) const override {
    const BuildRequest request = request_for(view);
    if (!request.spec.code.shares_front_end && !code_.as_is && !view.places.front_end_cache.empty())
      workspace.runner.progress().note(name() +
                                       ": this build shares no front end, so --front-end-cache does not serve it");
    Outputs outputs = build(request, workspace);
    if (outputs.tree) outputs.tree->origin.expects_one_thread = chooses_atomics_ && !request.spec.code.atomic;
    if (code_.instrument) outputs.statistics.set("atomic", request.spec.code.atomic);
    std::vector<BoundWorkload> trials;
    trials.reserve(trials_.size());
    for (const Workload* workload : trials_) trials.push_back(view.bind(*workload));
    try_workloads(trials, require_figure(outputs.tree, "its binaries"), workspace);
    return outputs;
  }

  void free_disk(const Outputs& outputs) const override { system().trim(require_figure(outputs.tree, "its binaries")); }

  Findings judge(const Outputs& outputs) const override {
    return profile_ ? stale_gate_.judge(require_figure(outputs.fit, "the stale share")) : Findings{};
  }

 private:
  void read_helper(const Fields& fields, const char* key, const char* source) {
    if (!fields.boolean(key).value_or(false)) return;
    code_.program_helpers.emplace_back(source);
    if (project_.optimize.value_or(project_.targets).empty())
      fields.complain(key, "needs to know the programs that get it", "Name them in \"targets\".");
  }

  const Compiler::Traits& compiler() const { return code_.compiler().traits(); }
  const BuildSystem& system() const { return build_system(project_.system()); }

  bool needs_atomics(const StageView& view) const {
    return std::ranges::any_of(
        trainings_, [&](const Workload* each) { return WorkloadNotes(view.places.shared, *each).is_concurrent(); });
  }

  bool accepts_differences() const {
    return code_.required.accepts_differences ||
           std::ranges::any_of(required_of_peers_, &Requirements::accepts_differences);
  }

  void fit_to_compiler(Links& links) {
    code_.compiler_kind = links.toolchain().compiler();
    if (links.toolchain().is_rival && !links.toolchain().has_no_rival)
      code_.stands_in_for_gcc = std::max(1, release_of_own_compiler());
    if (code_.instrument == ProfileKind::ir) code_.instrument = compiler().profiles[0];
    const auto refuse = [&](std::string_view what, const char* fix) {
      links.complain({where().complaint(fmt::format("{} has no {}", compiler().title, what), fix)});
    };
    if (code_.instrument && !compiler().can_use(*code_.instrument))
      refuse("context-sensitive or front-end instrumentation", R"(Write "extends": "pgo-bolt", or build with clang.)");
    if (profile_ && links.profile(profile_->stage).kind == ProfileKind::sample &&
        !compiler().can_use(ProfileKind::sample))
      refuse("use for the driver's sample profiles", R"(Write "extends": "pgo-bolt", or build with clang.)");
    if (compiler().has_llvm_back_end) return;
    project_.use_lld = project_.share_front_end = false;
    if (!project_.exclusions.pass_files.empty())
      refuse("limit on its passes", R"(Exclude the file from "lto" or from the "profile".)");
  }

  Findings objections_to_requirements() const {
    if (system().traits().has_components_and_packages) return {};
    Findings findings;
    if (const std::string* by = code_.required.asker_of(Need::cpack))
      findings.push_back(where().complaint(fmt::format("{} is to make a package, which takes CMake's CPack", *by),
                                           R"(Use "archive" or "destdir".)"));
    for (const auto& [component, at] : code_.required.components) {
      if (!component.empty()) findings.push_back(at.complaint("only CMake has install components", "Remove the key."));
    }
    return findings;
  }

  Findings objections_to(const Reference& profile, const ProfileOffer& offered) const {
    const auto refuse = [&](std::string_view problem, std::string fix) -> Findings {
      return {profile.where.complaint(
          fmt::format("\"{}\" makes {}, {}", profile.stage, pgo::describe(offered.kind), problem), std::move(fix))};
    };
    if (offered.kind == ProfileKind::bolt) return refuse("which the compiler cannot use", "Give it to a bolt stage.");
    if (offered.training != nullptr && has_counters(offered.kind) && !compiler().can_use(offered.kind))
      return refuse("which only the compiler that made it can use", "Give both builds the same \"toolchain\".");
    if (code_.instrument == ProfileKind::cs && offered.kind != ProfileKind::ir)
      return refuse("and \"cs\" builds on an IR profile", R"(Train a build with "instrument": "ir" first.)");
    if (offered.kind == ProfileKind::cs && offered.trained_lto != code_.lto) {
      return refuse(fmt::format("which fits only a build with the same \"lto\" as \"{}\"", offered.trained_stage),
                    "Give both the same \"lto\".");
    }
    return {};
  }

  BuildRequest request_for(const StageView& view) const {
    BuildRequest request{.spec = spec_for(view), .required_of_peers = required_of_peers_, .stage = name()};
    const auto is_installed = [](const Requirements& required) { return !required.components.empty(); };
    request.spec.is_delivered = is_installed(code_.required) || std::ranges::any_of(required_of_peers_, is_installed);
    request.spec.may_lose_features = accepts_differences();
    request.spec.is_redone = view.is_redone;
    // If this is wrong, the training sees it, and has the build done again.
    if (chooses_atomics_) request.spec.code.atomic = needs_atomics(view);
    if (!profile_) return request;
    request.profile = view.profile(profile_->stage);
    if (!compiler().can_use(request.profile->kind)) {
      fail(codes::wrong_profile_kind,
           fmt::format("\"{}\" gave {}, which {} cannot use", profile_->stage, pgo::describe(request.profile->kind),
                       compiler().title),
           "Set \"toolchain\" to the compiler that made the profile.");
    }
    request.doubts_profile = offered_profile_.training == nullptr && !stale_gate_.is_open();
    if (code_.instrument == ProfileKind::cs && !request.spec.code.uses(ProfileKind::ir)) {
      fail(codes::wrong_profile_kind,
           fmt::format("\"cs\" builds on an IR profile, and \"{}\" gave another kind", profile_->stage),
           "Import a profile of a build with -fprofile-generate.");
    }
    return request;
  }

  // Only the exclusions that affect this build, so that a new one in the project does not rebuild the baseline.
  Exclusions exclusions_in_force() const {
    if (code_.as_is) return {};
    Exclusions excluded = project_.exclusions;
    if (code_.lto == "off") excluded.lto.clear();
    if (!profile_ && !code_.instrument) excluded.profile.clear();
    if (!profile_) excluded.profile_functions.clear();
    return excluded;
  }

  BuildSpec spec_for(const StageView& view) const {
    const Resolver resolver = view.resolver(project_.source.path());
    BuildSpec spec{.source = project_.source.path(),
                   .targets = {project_.targets, project_.optimize, project_.targets_at, project_.optimize_at},
                   .env = expand_environment(project_.env, resolver),
                   .toolchain_file = project_.toolchain_file ? project_.toolchain_file->path(resolver) : fs::path(),
                   .emulator = project_.emulator,
                   .launcher = project_.launcher,
                   .code = code_,
                   .install_prefix = prefix_ ? prefix_->path(resolver) : fs::path(),
                   .front_end_bytes = static_cast<uint64_t>(project_.share_gib * gibibyte),
                   .front_end_cache = view.places.front_end_cache};
    spec.stores = stores_of(view.places);
    for (const auto& cache : project_.caches) spec.caches.push_back(cache.path(resolver));
    for (const auto& [name, value] : expand_environment(project_.defines, resolver)) {
      if (value) spec.defines[name] = *value;
    }

    for (const auto& part : project_.trainer) spec.trainer.push_back(part.path());
    spec.system = project_.system();
    spec.configure_args = expand_all(project_.configure_args, resolver);
    spec.goals = project_.goals;
    spec.commands = project_.commands;
    // A source that is still to be fetched has no presets yet.
    if (!project_.preset.empty() && is_file(spec.source / "CMakeLists.txt")) apply_preset(project_.preset, spec);
    add_own_flags(project_, spec);
    CodeOptions& code = spec.code;
    code.use_lld = project_.use_lld;
    code.shrinks_untrained = project_.shrinks_untrained;
    code.flags = expand_all(project_.flags, resolver);
    code.link_flags = expand_all(project_.link_flags, resolver);
    if (project_.profile_runtime) code.profile_runtime = project_.profile_runtime->path();
    code.exclusions = exclusions_in_force();
    code.directory = view.directory;
    code.bundle_root = view.places.bundle_root;
    if (has(code.program_helpers, "huge-code.c")) {
      // A mapped file can have huge pages only where its offsets and addresses agree in their low bits.
      append(code.program_link_flags, {"-Wl,-z,max-page-size=0x200000", "-Wl,--export-dynamic-symbol=__hot_start",
                                       "-Wl,--export-dynamic-symbol=__hot_end"});
    }
    for (const auto& source : code.program_helpers)
      code.program_link_flags.insert(code.program_link_flags.begin(), code.object_of(source));
    code.has_unknown_rules = !system().traits().lists_commands;

    code.shares_front_end = has_sibling_ && !code.has_unknown_rules && project_.share_front_end &&
                            (view.toolchain == nullptr || !view.toolchain->has_configuration_file());
    if (!profile_) return spec;
    ProfileUse& use = code.profile.emplace(
        ProfileUse{offered_profile_.kind, resolver({Placeholder::Kind::profile, profile_->stage}), profile_->stage});
    // What an import holds is known only once it has run.
    if (view.find(profile_->stage) == nullptr) return spec;
    const Profile& made = view.profile(profile_->stage);
    use.kind = made.kind;
    use.has_unique_names = made.has_unique_names;
    // A second round of counters needs the profile everywhere, and finds out anew which targets run.
    if (!code.instrument) use.untrained_targets = made.untrained_targets;
    if (compiler().has_llvm_back_end && (made.depends_on_paths() || !code.exclusions.profile_functions.empty())) {
      const fs::path copy = view.directory / "profile" / fs::path(use.file).filename();
      use.file = use.kind == ProfileKind::ir ? code.profile_link() : copy;
    }
    return spec;
  }

  Project project_;
  std::optional<Reference> profile_;
  StaleGate stale_gate_;
  // The options that the recipe and the graph decide. `spec_for` adds the rest.
  CodeOptions code_;
  ProfileOffer offered_profile_;
  std::optional<Template> prefix_;
  std::vector<const Workload*> trials_;
  std::vector<const Workload*> trainings_;
  // The recipe leaves it open whether the counters are atomic.
  bool chooses_atomics_ = false;
  std::vector<Requirements> required_of_peers_;
  // Whether another stage compiles the same source with the same compiler.
  bool has_sibling_ = false;
};

}  // namespace

std::unique_ptr<Stage> make_build_stage(const std::string& name, const Fields& fields) {
  return std::make_unique<BuildStage>(name, fields);
}

}  // namespace pgo
