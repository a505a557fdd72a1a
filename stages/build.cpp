// The `build` stage: configures the project with the flags that the graph calls for, and lets Ninja build it.
#include <algorithm>

#include "driver/engine/graph.hpp"
#include "driver/engine/rehearsal.hpp"
#include "driver/tools/compiler_launcher.hpp"
#include "driver/tools/ninja.hpp"
#include "driver/util/machine.hpp"
#include "driver/util/shell.hpp"
#include "driver/workload/inputs.hpp"
#include "stages/build/configure.hpp"
#include "stages/build/probe.hpp"
#include "stages/build/profile_fit.hpp"
#include "stages/build/proof.hpp"
#include "stages/build/runtimes.hpp"
#include "stages/build/sharing.hpp"
#include "stages/build/targets.hpp"
#include "stages/common/profile.hpp"
#include "stages/kinds.hpp"

namespace pgo {
namespace {

// The runtime keeps at most this many values for a site, so with as many counters it cannot run out.
constexpr uint64_t default_value_counters = 24;

class BuildStage : public Stage {
 public:
  BuildStage(const std::string& name, const Fields& fields)
      : Stage(name, fields),
        project_(read_project(fields.recipe().fields(fields.uses()).object("project", "project"), fields)),
        profile_(fields.reference("profile", Reference::Wants::profile)),
        lto_(fields.choice("lto", {"off", "thin", "full"}).value_or("")),
        atomic_(fields.boolean("atomic").value_or(true)),
        value_counters_(fields.integer("value_counters", 1, 255).value_or(default_value_counters)),
        stale_gate_(fields.object("gates", "stale_gates")) {
    offers_.binaries = true;
    offers_.emulated = !project_.emulator.empty();
    if (project_.bolt_runtime) offers_.bolt_runtime = project_.bolt_runtime->path();
    offers_.instrumented = profile_kind_named(fields.choice("instrument", {"ir", "cs", "frontend"}).value_or(""));
    if (offers_.instrumented == ProfileKind::cs && !profile_) {
      fields.complain("instrument", "context-sensitive counters go into a build that uses a first profile",
                      "Add \"profile\".");
    } else if (offers_.instrumented && offers_.instrumented != ProfileKind::cs && profile_) {
      fields.complain("instrument", "clang cannot use a profile and make the same kind in one build",
                      R"(Write "instrument": "cs", or remove "profile".)");
    }
    for (const char* variable : {"CMAKE_C_COMPILER", "CMAKE_CXX_COMPILER"}) {
      const auto define = project_.defines.find(variable);
      if (define == project_.defines.end() || !define->second) continue;
      fields.recipe().complain(define->second.value_or(Template{})
                                   .where.complaint("the driver chooses the compiler", "Use \"toolchain\" or --llvm."));
    }
  }

  bool inherits_toolchain() const override { return false; }
  bool is_incremental() const override { return true; }

  void connect(Graph& graph) override {
    for (Stage* other : graph.stages()) {
      auto* build = dynamic_cast<BuildStage*>(other);
      if (build != nullptr && build->has_same_targets(*this)) peers_.push_back(build);
      if (build != nullptr && build != this && build->project_.source.path() == project_.source.path() &&
          graph.toolchain_of(*build).is_same(graph.toolchain_of(*this))) {
        has_sibling_ = true;
      }
    }
    graph.complain(check_profile_variable(project_.env, true));
    if (!profile_) return;
    upstream_ = &graph.at(profile_->stage);
    offers_.workload = upstream_->offers().workload;
    const ProfileKind kind = upstream_->offers().profile.value_or(ProfileKind::ir);
    const auto refuse = [&](std::string_view problem, std::string fix) {
      graph.complain({profile_->where.complaint(
          fmt::format("\"{}\" makes {}, {}", upstream_->name(), pgo::describe(kind), problem), std::move(fix))});
    };
    if (kind == ProfileKind::bolt)
      refuse("which the compiler cannot use", "Give it to a bolt stage.");
    else if (offers_.instrumented == ProfileKind::cs && kind != ProfileKind::ir)
      refuse("and \"cs\" builds on an IR profile", R"(Train a build with "instrument": "ir" first.)");

    // A build that is optimized from samples is what gets sampled next.
    if (kind == ProfileKind::sample) {
      for (const Need kept : {Need::line_tables, Need::build_id}) need(kept, "the next sampling");
    }
    const auto* trained = dynamic_cast<const BuildStage*>(upstream_->upstream());
    if (kind == ProfileKind::cs && trained != nullptr && trained->lto_ != lto_) {
      refuse(fmt::format("which fits only a build with the same \"lto\" as \"{}\"", trained->name()),
             "Give both the same \"lto\".");
    }
  }

  // Value profiling is on or off for a whole chain of builds, since their profiles must agree.
  void need(Need need, const std::string& asked_by) override {
    needs_.try_emplace(need, asked_by);
    if (need == Need::no_value_profiles) Stage::need(need, asked_by);
  }

  // Test programs are inherited because their functions are in the profile, and would count as stale.
  std::optional<std::string> needed_by(Need need) const override {
    if (const auto own = needs_.find(need); own != needs_.end()) return own->second;
    return need == Need::no_value_profiles || need == Need::test_programs ? Stage::needed_by(need) : std::nullopt;
  }

  void expect_binary(const std::string& target, const Location& where) override {
    expected_binaries_.try_emplace(target, where);
  }
  void expect_component(const std::string& component, const Location& where) override {
    components_.try_emplace(component, where);
  }

  Strings tools() const override {
    Strings parts{"clang", "clang++"};
    if (project_.use_lld) parts.emplace_back("ld.lld");
    if (lto_ == "thin" || lto_ == "full") append(parts, {"llvm-ar", "llvm-ranlib"});
    if (offers_.instrumented && !project_.profile_runtime) parts.emplace_back(profile_runtime);
    return parts;
  }

  Findings preflight(const Recipe& recipe) const override {
    Findings findings = check_source(project_.source, recipe);
    for (const auto& file : project_.scripts()) {
      if (!file.placeholders().empty() || is_file(file.path()) || recipe.awaits(file.path())) continue;
      findings.push_back(
          file.where.complaint(file.path().string() + " does not exist", "Mend the path.", codes::missing_input));
    }
    for (const auto& runtime : {project_.profile_runtime, project_.bolt_runtime}) {
      if (runtime && !is_file(runtime->path()))
        findings.push_back(runtime->where.complaint(runtime->path().string() + " does not exist", "Mend the path.",
                                                    codes::missing_tool));
    }
    for (const Strings& command : {project_.emulator, project_.launcher}) {
      if (command.empty() || is_program(Command{command}.program().value_or(""))) continue;
      findings.push_back(error(codes::missing_tool, fmt::format("{} is not on PATH", command[0]),
                               "Install it, or give its whole path."));
    }
    if (!find_helper("pgo-launcher")) {
      findings.push_back(error(codes::missing_tool,
                               fmt::format("pgo-launcher is not beside {}", own_executable().string()),
                               "Keep the two programs together, or install them with `cmake --install`."));
    }
    return findings;
  }

  void rehearse(Rehearsal& rehearsal) const override {
    Json stage = Json::object({{"kind", "build"}});
    const auto profile = rehearsal.find(upstream_);
    if (profile) stage.set("profile", *profile);
    if (offers_.instrumented) {
      stage.set("instrument",
                offers_.instrumented == ProfileKind::cs && !profile ? "ir" : to_string(*offers_.instrumented));
    }
    if (!lto_.empty()) stage.set("lto", lto_);
    add_probe_keys(project_, stage);
    rehearsal.add(name(), stage);
  }

  Description describe(const Context& context) const override {
    const Resolver resolver = context.resolver(project_.source.path());
    Description description{
        fmt::format("build {} of {}", project_.targets.empty() ? "all targets" : join(project_.targets, ", "),
                    project_.source.path().string()),
        {},
        derive_flags(settings(context))};
    if (project_.toolchain_file)
      description.details.push_back("toolchain file: " + project_.toolchain_file->path(resolver).string());
    if (!project_.emulator.empty()) description.details.push_back("emulator: " + shell_join(project_.emulator));
    if (!project_.launcher.empty()) description.details.push_back("launcher: " + shell_join(project_.launcher));
    for (const auto& cache : project_.caches) description.details.push_back("-C " + cache.path(resolver).string());
    for (const auto& [name, value] : expand_environment(project_.defines, resolver)) {
      if (value) description.details.push_back(fmt::format("-D{}={}", name, *value));
    }
    for (const auto& [name, value] : expand_environment(project_.env, resolver)) {
      if (value) description.details.push_back(fmt::format("env {}={}", name, *value));
    }
    return description;
  }

  void fingerprint(const Context& context, Fingerprint& fingerprint) const override {
    const BuildSettings current = settings(context);
    Configurer(context, project_, current).fingerprint(fingerprint);
    Json targets = Json::object(
        {{"targets", project_.targets}, {"optimize", project_.optimize ? Json(*project_.optimize) : Json()}});
    for (const auto& [component, where] : components_) targets.member("components").push(component);
    for (const auto& [need, by] : current.needs) targets.member("needs").push(static_cast<int>(need));
    fingerprint.add("what is asked of it", targets.dump());
  }

  std::string lasting_identity(const Context& context) const override {
    Json identity = Json::object({{"targets", project_.targets},
                                  {"optimize", project_.optimize ? Json(*project_.optimize) : Json()},
                                  {"lto", lto_},
                                  {"flags", expand_all(project_.flags)},
                                  {"link_flags", expand_all(project_.link_flags)},
                                  {"emulator", project_.emulator}});
    for (const auto& [key, entries] : {std::pair{"defines", &project_.defines}, {"env", &project_.env}}) {
      for (const auto& [name, value] : expand_environment(*entries, {}))
        identity.member(key).set(name, value.value_or(""));
    }
    for (const auto& script : project_.scripts()) identity.member("scripts").push(context.hashes.of(script.path()));
    return identity.dump();
  }

  fs::path source() const override { return project_.source.path(); }

  Inputs inputs(const Context& context) const override {
    const Resolver resolver = context.resolver(source());
    Inputs result{{}, {source()}, {}};
    for (const auto& script : project_.scripts()) result.files.insert(script.path(resolver));
    for (const auto& file : {project_.profile_runtime, project_.bolt_runtime}) {
      if (file) result.files.insert(file->path(resolver));
    }
    for (const auto& [name, value] : expand_environment(project_.defines, resolver)) {
      if (value && value->starts_with('/') && is_file(*value)) result.files.insert(*value);
    }
    return result;
  }

  std::optional<std::string> outdated(const Context& context) const override {
    const auto record = Record::load(context.work.record(name()));
    return ninja::pending_work(context.directory / "build", record.value_or(Record{}).details["targets"].texts());
  }

  Record run(const Context& context) const override {
    const BuildSettings current = settings(context);
    if (offers_.instrumented == ProfileKind::cs && current.profile_kind != ProfileKind::ir) {
      fail(codes::wrong_profile_kind,
           fmt::format("\"cs\" builds on an IR profile, and \"{}\" gave another kind", current.profile_stage),
           "Import a profile of a build with -fprofile-generate.");
    }
    const Configurer configurer(context, project_, current);
    const cmake::Configuration& configuration = configurer.configuration();
    // Ninja knows best whether the project's own CMake files have changed.
    if (!configurer.configure()) ninja::regenerate(context.runner, configuration.build, configuration.env);

    const cmake::Project project = cmake::read_project(configuration.build);
    const auto commands = cmake::read_compile_commands(configuration.build);
    TargetChoice choice = choose_targets(project_, project, components_);
    Build build{configuration.build, configuration.source, choice.binaries, project_.emulator};
    Record record;
    record.findings = prove_compile_commands(commands, current, *context.toolchain);
    append(record.findings, prove_link_commands(project, build, current));
    append(record.findings, check_profile_runtime(commands, current, *context.toolchain));
    throw_if_error(record.findings);
    if (!project_.targets.empty()) check_expectations(build, project);
    if (current.uses_profile()) refuse_foreign_profile(context, commands);

    const auto before = write_times(build);
    cmake::Configuration watched = configuration;
    if (current.shares_front_end)
      prepare_sharing(context, static_cast<uint64_t>(project_.share_gib * gibibyte), watched.env);
    else if (!context.front_end_cache.empty())
      context.runner.progress().note(name() +
                                     ": this build shares no front end, so --front-end-cache does not serve it");
    LauncherWatch launcher(project_.launcher, context.runner, watched.env);
    compile(context, watched, choice);
    append(record.findings, launcher.finish(record.metrics));
    if (current.shares_front_end) record.metrics.set("front_end", sharing_metrics(commands));
    link_common_build_name(context.work, build.directory);
    std::erase_if(build.binaries, [](const Binary& binary) { return !is_file(binary.file); });
    record.nothing_redone = before == write_times(build);
    // For a target with a VERSION, CMake names a link to the real file.
    for (auto& binary : build.binaries) binary.file = fs::canonical(binary.file);
    check_expectations(build, project);
    append(record.findings, prove_binaries(build, current, context.runner));
    throw_if_error(record.findings);
    if (current.uses_profile()) {
      const Record& profile = context.records.at(current.profile_stage);
      measure_fit(kept_counts(profile), kept_kind(profile), commands).write_to(record.metrics);
      record.metrics.set("profile_from", current.profile_stage);
      append(record.findings, compare_architectures(profile, current.profile_stage, build));
    }

    record.other_files = choice.installed_outputs;
    record.details.set("targets", choice.to_build);
    for (const auto& path : choice.installed_sources) record.details.member("install_inputs").push(path);
    for (const auto& path : components_.empty() ? Paths{} : project.install_scripts)
      record.details.member("install_inputs").push(path);
    record.details.set("has_install_rules", !project.install_rules.empty());
    record.build = std::move(build);
    return record;
  }

  Findings judge(const Record& record) const override { return stale_gate_.judge(record.metrics); }

 private:
  bool has_same_targets(const BuildStage& other) const {
    return project_.targets == other.project_.targets && project_.optimize == other.project_.optimize &&
           project_.source.path() == other.project_.source.path() &&
           expand_all(project_.caches) == expand_all(other.project_.caches) &&
           expand_environment(project_.defines, {}) == expand_environment(other.project_.defines, {});
  }

  BuildSettings settings(const Context& context) const {
    const Resolver resolver = context.resolver(project_.source.path());
    BuildSettings result;
    result.instrument = offers_.instrumented;
    result.lto = lto_;
    result.atomic = atomic_;
    result.value_counters = value_counters_;
    result.use_lld = project_.use_lld;
    result.flags = expand_all(project_.flags, resolver);
    result.link_flags = expand_all(project_.link_flags, resolver);
    result.directory = context.directory;
    if (project_.profile_runtime) result.profile_runtime = project_.profile_runtime->path();
    // A prefix map ends at its first "=".
    if (has_sibling_ && !contains(context.directory.string(), "="))
      result.common_build_name = common_build_name(context.work);
    result.shares_front_end = has_sibling_ && project_.share_front_end &&
                              (context.toolchain == nullptr || !context.toolchain->has_configuration_file());
    result.moved_to = context.recipe.moved_to();
    result.needs = needs_;
    for (const Need inherited : {Need::no_value_profiles, Need::test_programs}) {
      if (const auto by = needed_by(inherited)) result.needs[inherited] = *by;
    }
    if (upstream_ != nullptr) {
      // What an import holds is known only once it has run.
      const auto made = context.records.find(upstream_->name());
      result.profile_kind = made != context.records.end() ? kept_kind(made->second) : upstream_->offers().profile;
      result.profile_stage = upstream_->name();
      result.profile = resolver({Placeholder::Kind::profile, upstream_->name()});
    }
    return result;
  }

  // Also for the other builds of these targets, whose turn may be hours away.
  void check_expectations(const Build& build, const cmake::Project& project) const {
    for (const BuildStage* peer : peers_) {
      for (const auto& [target, where] : peer->expected_binaries_) build.select(target, where);
      choose_targets(project_, project, peer->components_);
      if (!peer->needs_.empty() && build.optimized().empty()) {
        throw Failure(project_.targets_at.complaint(
            "no executable or shared library is among the targets, so there is nothing to optimize",
            "Name the program that your workloads run."));
      }
    }
  }

  void refuse_foreign_profile(const Context& context, const std::vector<cmake::CompileCommand>& commands) const {
    if (upstream_->offers().workload != nullptr || stale_gate_.is_open()) return;
    const ProfileCounts counts = by_function(kept_counts(context.records.at(upstream_->name())));
    if (!is_of_another_program(counts, commands, project_.source.path())) return;
    Strings names;
    for (const auto& function : hottest(counts, 3)) names.push_back(shorten(readable_name(function.name), 60));
    fail(codes::stale_profile,
         fmt::format("the profile from \"{}\" is of another program: this source does not mention its functions ({})",
                     upstream_->name(), join(names, ", ")),
         "Import a profile of this program, or train one.");
  }

  void compile(const Context& context, const cmake::Configuration& configuration, TargetChoice& choice) const {
    context.runner.progress().activity("building");
    if (needed_by(Need::test_programs)) add_once(choice.to_build, "all");
    // Which target generates a file that is installed, CMake does not say.
    const auto is_generated = [&](const fs::path& path) {
      return is_within(path, configuration.build) && !fs::exists(path);
    };
    ninja::build(context.runner, configuration.build, choice.to_build, configuration.env);
    if (has(choice.to_build, "all") || std::ranges::none_of(choice.installed_sources, is_generated)) return;
    choice.to_build.emplace_back("all");
    ninja::build(context.runner, configuration.build, choice.to_build, configuration.env);
  }

  static std::map<fs::path, fs::file_time_type> write_times(const Build& build) {
    std::map<fs::path, fs::file_time_type> times;
    for (const auto& binary : build.binaries) {
      if (is_file(binary.file)) times[binary.file] = fs::last_write_time(binary.file);
    }
    return times;
  }

  Project project_;
  std::optional<Reference> profile_;
  std::string lto_;
  bool atomic_;
  uint64_t value_counters_;
  StaleGate stale_gate_;
  std::map<Need, std::string> needs_;
  std::map<std::string, Location> expected_binaries_;
  Components components_;
  std::vector<const BuildStage*> peers_;
  // Whether another stage compiles the same source with the same compiler.
  bool has_sibling_ = false;
};

}  // namespace

std::unique_ptr<Stage> make_build_stage(const std::string& name, const Fields& fields) {
  return std::make_unique<BuildStage>(name, fields);
}

}  // namespace pgo
