// One build through the compiler wrapper.
//
// Make sees neither changed flags nor, often, changed headers, and takes half a file for a whole one. So no build
// system is trusted to bring an earlier build up to date. After any change that it could notice, the build starts from
// a fresh copy of the source. That is cheap: the wrapper hands back each object whose command and inputs are the
// same, and what configuring made is put back unless that read a changed file.
#include "driver/build_system/wrapped/wrapped_system.hpp"

#include <algorithm>

#include "driver/build_system/ambient_inputs.hpp"
#include "driver/build_system/header_search.hpp"
#include "driver/build_system/isolation.hpp"
#include "driver/build_system/launcher.hpp"
#include "driver/build_system/outside_inputs.hpp"
#include "driver/build_system/wrapped/command_count.hpp"
#include "driver/build_system/wrapped/kept_configuration.hpp"
#include "driver/build_system/wrapped/trainer.hpp"
#include "driver/build_system/wrapped/users_products.hpp"
#include "driver/build_system/wrapped/wanted_names.hpp"
#include "driver/build_system/wrapped/wrapper_log.hpp"
#include "driver/build_system/wrapped/wrapper_setup.hpp"
#include "driver/compiler/kept_object.hpp"
#include "driver/tools/build_environment.hpp"
#include "driver/tools/log_excerpt.hpp"
#include "driver/util/machine.hpp"

namespace pgo {
namespace {

using Kind = Observations::Kind;

bool is_build_script(const fs::path& file) {
  return is_makefile(file.native()) || file.extension() == ".py" ||
         has({"configure", "SConstruct", "SConscript"}, file.filename().string());
}

// A step may have run before the one that makes its input, or beside it.
bool may_be_a_race(const Finding& failure) {
  const Strings half_written{"undefined ",     "Text file busy", "truncated",  "malformed",
                             "not recognized", "nonexistent",    "File exists"};
  return failure.is(codes::build_failed) &&
         !(missing_files_in(failure.log).empty() && log_lines_with(failure.log, half_written, 1).empty());
}

class WrappedBuild : public Build {
 public:
  WrappedBuild(const WrappedSystem& system, const BuildSpec& spec, const Workspace& workspace)
      : system_(system), spec_(spec), copy_(*spec.copy), workspace_(workspace) {}

  ProjectModel configure() override { return {.is_partial = true}; }
  void redo(const std::function<bool(const CompileCommand&)>& is_outdated) override {
    for (const auto& kept : list_directory(settings_.objects())) {
      if (const auto command = KeptObject(kept).compile(); command && is_outdated(*command)) remove_tree(kept);
    }
  }
  // What is not kept is compiled in every build.
  void redo_the_unlisted() override {}

  BuildResult compile(TargetChoice /*choice*/, const Environment& env) override {
    settings_ = wrapper_settings(spec_, workspace_);
    Json state = load_json(state_file_);
    const Strings names = relevant_new_and_lost_names(state);
    const bool has_new_header = std::ranges::any_of(names, is_header) ||
                                !HeaderSearch::load(build_).find_new().empty() ||
                                (state.is_null() && !take_over_unfinished_build());
    const bool is_up_to_date = state["key"].text() == build_key() && names.empty() && !has_new_header &&
                               Observations::from_json(state["reads"]).changed(workspace_.hashes).empty() &&
                               remove_leftovers(build_, &copy_);
    if (is_up_to_date) {
      for (const auto& line : state["journal"].texts()) workspace_.runner.journal(line);
    } else {
      fs::remove(state_file_);
      if (has_new_header) forget_objects();
      if (!names.empty()) configuration_.forget();
      // All that is still kept fits these names, also if this build does not finish.
      write_file(names_file_, names_in(copy_));
      state = build_until_it_holds(env);
      write_file(state_file_, state.dump());
    }
    return {project(), Observations::from_json(state["reads"]), read_as<Tree>(state["tree"]).origin};
  }

 private:
  ProjectModel project() const {
    return WrapperLog(workspace_.directory)
        .project(concatenated({spec_.targets.build, spec_.targets.optimize.value_or(Strings{})}));
  }

  // A build that was stopped has kept objects, but has not noted where they looked for headers. Returns false if a
  // header may have appeared there since.
  bool take_over_unfinished_build() const {
    const WrapperLog log(workspace_.directory);
    const HeaderSearch unfinished = outside_header_search(log, log.compile_inputs());
    if (!unfinished.arrived_since(change_time(settings_.file())).empty()) return false;
    HeaderSearch all = HeaderSearch::load(build_);
    all.add(unfinished);
    all.save(build_);
    return true;
  }

  void forget_objects() {
    has_earlier_objects_ = false;
    remove_tree(settings_.objects());
    HeaderSearch().save(build_);
  }

  std::string build_key() const {
    const std::string trained =
        spec_.trainer.empty() ? "" : Json(spec_.trainer).dump() + Json(spec_.targets.build).dump();
    const CodeOptions& code = spec_.code;
    const std::string treatment =
        code.as_is ? ""
                   : workspace_.hashes.of(code.exclusions_file()) + workspace_.hashes.of(code.profile_parts_file());
    return hash_text(configuration_.key() + Json(spec_.goals).dump() + trained + settings_.to_json().dump() +
                     treatment);
  }

  Strings relevant_new_and_lost_names(const Json& state) const {
    const std::string listed = read_if_exists(names_file_);
    const auto before = split(listed, '\0');
    std::vector<std::string_view> now{""};
    for (const auto& entry : copy_.entries()) now.emplace_back(entry.name);
    std::vector<std::string_view> differing;
    std::ranges::set_symmetric_difference(before, now, std::back_inserter(differing));
    if (differing.empty() || state.is_null()) return {differing.begin(), differing.end()};

    const WantedNames wanted = wanted_names(Observations::from_json(state["reads"]));
    std::erase_if(differing, [&](std::string_view name) {
      return copy_.tree().is_installed(name) ||
             !wanted.may_take((copy_.directory() / name).lexically_relative(spec_.source));
    });
    return {differing.begin(), differing.end()};
  }

  WantedNames wanted_names(const Observations& reads) const {
    const fs::path source = copy_.tree().source;
    WantedNames wanted;
    wanted.add_script("", text_of_recipe(spec_));
    for (const fs::path file : reads.files() | std::views::keys) {
      if (!is_within(file, copy_.tree().base)) continue;
      wanted.add_input(file.lexically_relative(source));
      wanted.add_script(file.filename(), text_of_script(file));
    }
    return wanted;
  }

  // Each of these shows only in a build. The objects that are kept make another one cheap.
  Json build_until_it_holds(const Environment& env) {
    Json state;
    has_configured_ = false;
    const Findings problems = findings_of([&] { state = build_afresh(env); });
    if (users_products_.protect_what_is_needed(problems)) {
      configuration_.forget();
    } else if (!problems.empty() && has_configured_ && jobs_ > 1 && may_be_a_race(problems[0])) {
      workspace_.runner.progress().note("the build failed, so it is tried with one job, as a plain make would run");
      jobs_ = 1;
    } else if (problems.empty() && has_generated_a_new_header()) {
      forget_objects();
    } else {
      throw_if_error(problems);
      return state;
    }
    return build_until_it_holds(env);
  }

  // It may shadow a header that a kept object has used, or answer its __has_include.
  bool has_generated_a_new_header() const {
    const fs::path list = workspace_.directory / "generated-headers.json";
    const Json before = load_json(list);
    Paths headers = files_below(build_, is_build_machinery);
    std::erase_if(headers, [&](const fs::path& file) { return !is_header(file) || copy_.find(file) != nullptr; });
    write_file(list, Json(headers).dump());
    return has_earlier_objects_ && !before.is_null() && !std::ranges::includes(before.paths(), headers);
  }

  Json build_afresh(const Environment& env) {
    Runner& runner = workspace_.runner;
    const auto earlier_lines = std::ssize(runner.journal());
    for (const auto& file :
         {settings_.file(), settings_.log(), settings_.precompiled_inputs(), workspace_.directory / "contents.json"})
      fs::remove(file);
    copy_.restore();
    const bool builds_in_copy = copy_.directory() == build_;
    if (!builds_in_copy) fresh_directory(build_);
    BuildSite site{spec_, builds_in_copy ? spec_.source : build_, install_wrapper(spec_, workspace_), runner, jobs_};
    for (const auto& [name, value] : env) {
      if (!spec_.env.contains(name)) site.env[name] = value;
    }
    site.env["GIT_TRACE"] = spec_.git_trace();
    users_products_.backdate(system_.doubtful_files(copy_.tree()));
    system_.prepare(site);

    Observations reads = configure_or_restore(site);
    has_configured_ = true;
    write_file(settings_.file(), settings_.to_json().dump(1));
    const int64_t start = change_time(settings_.file());
    WrappedSystem::Commands commands;
    reads.add(observe("building", site, [&] {
      CommandCount count(workspace_.directory, runner.progress());
      runner.reporting_to(count, [&] { system_.build(site); });
      count.keep_total();
      if (!spec_.trainer.empty()) build_trainer(site, project(), build_);
      commands = system_.commands_of(site);
    }));
    const WrapperLog log(workspace_.directory);
    // The two differ where the project is a subdirectory of its repository.
    for (const auto& directory : std::set{build_, site.directory}) log.write_compile_database(directory);
    log.remove_other_objects();
    const std::set<std::string> compiled = log.compile_inputs();
    add_outside_inputs(log, compiled, start, reads);
    outside_header_search(log, compiled).save(build_);

    Tree tree{build_, spec_.source, {}};
    tree.origin = {.build_directory = build_,
                   .has_install_rules = !commands.install.empty(),
                   .install_prefix = spec_.install_prefix,
                   .install_command = commands.install,
                   .tests = commands.tests,
                   .site = site.directory.lexically_relative(build_)};
    for (const auto& [name, value] : site.env) {
      // The other variables are for the build's own generators.
      if (value && !has({"LLVM_PROFILE_FILE", "GCOV_PREFIX", "GIT_TRACE", "CMAKE_BUILD_PARALLEL_LEVEL"}, name))
        tree.origin.environment[name] = *value;
    }
    return Json::object({{"key", build_key()},
                         {"reads", reads.to_json()},
                         {"tree", as_json(tree)},
                         {"journal", Strings(runner.journal().begin() + earlier_lines, runner.journal().end())}});
  }

  // Returns what the work read of the user's files.
  Observations observe(const char* activity, const BuildSite& site, const std::function<void()>& work) const {
    std::set<fs::path> roots = spec_.watched();
    // The links that are left lead to directories that were too large to copy.
    for (const auto& entry : copy_.entries()) {
      if (entry.type == SourceEntry::Type::link && entry.state.starts_with('/') && !entry.name.ends_with(".git") &&
          !is_within(entry.state, "/usr"))
        roots.merge(watchable({entry.state}));
    }
    fs::remove(spec_.git_trace());
    OutsideInputs outside(spec_, workspace_, list_directory(spec_.source));
    ReadWatch watch(roots, holds_no_inputs, workspace_.runner.progress());
    watch.activity(activity);
    workspace_.runner.reporting_to(watch, work);

    const std::set<fs::path>& read = watch.accesses().read;
    Observations reads = outside.finish(read);
    reads.add(package_descriptions(spec_, workspace_.hashes));
    // Make's own rules take LDLIBS.
    reads.add(variables_named_in("$LDLIBS " + Json(spec_.commands).dump(), site.env, workspace_.hashes));
    for (const auto& directory : watch.accesses().unwatched) reads.add(Kind::guess, directory, workspace_.hashes);
    bool asks_git = is_file(spec_.git_trace());
    for (const auto& file : read) {
      if (copy_.find(file) == nullptr && is_within(file, workspace_.directory)) continue;
      reads.add(Kind::file, file, workspace_.hashes);
      if (!is_build_script(file)) continue;
      const std::string script = read_tail(file, mebibyte);
      asks_git = asks_git || (is_makefile(file.native()) && contains(script, ".git/"));
      reads.add(variables_named_in(script, site.env, workspace_.hashes));
    }
    if (asks_git) add_revisions(reads);
    return copy_.about_originals(reads, workspace_.hashes);
  }

  // A subproject may be a repository of its own.
  void add_revisions(Observations& reads) const {
    reads.add(Kind::revision, copy_.tree().source, workspace_.hashes);
    for (const auto& entry : copy_.entries()) {
      if (entry.name.ends_with("/.git"))
        reads.add(Kind::revision, (copy_.tree().base / entry.name).parent_path(), workspace_.hashes);
    }
  }

  Observations configure_or_restore(const BuildSite& site) const {
    if (system_.configures_alike_anywhere() && !spec_.is_redone) configuration_.take_from_another_stage();
    if (auto reads = configuration_.restore()) return std::move(*reads);
    configuration_.forget();
    const auto earlier_lines = std::ssize(site.runner.journal());
    Observations reads = observe("configuring", site, [&] { system_.configure(site); });
    // A library that is installed later shows as a new name in one of these directories.
    for (const char* directory : {"/usr/include", "/usr/local/include", "/usr/local/lib"})
      reads.add(Kind::listing, directory, workspace_.hashes);
    configuration_.keep(reads, {site.runner.journal().begin() + earlier_lines, site.runner.journal().end()});
    return reads;
  }

  // The watch sees only the copy. The depfiles and the link commands show the rest.
  void add_outside_inputs(const WrapperLog& log, const std::set<std::string>& compiled, int64_t start,
                          Observations& reads) const {
    std::set<std::string> inputs = log.link_inputs();
    inputs.insert(compiled.begin(), compiled.end());
    for (const auto& file : inputs) {
      if (is_within(file, workspace_.directory)) continue;
      if (change_time(file) > start) reads.add_changed(file);
      reads.add(Kind::file, file, workspace_.hashes);
    }
  }

  HeaderSearch outside_header_search(const WrapperLog& log, const std::set<std::string>& compiled) const {
    Strings outside;
    std::ranges::copy_if(include_directories_of(log.project({}).compiles), std::back_inserter(outside),
                         [&](const fs::path& directory) { return !is_within(directory, workspace_.directory); });
    return {outside, {}, {compiled.begin(), compiled.end()}};
  }

  const WrappedSystem& system_;
  const BuildSpec& spec_;
  const SourceCopy& copy_;
  const Workspace& workspace_;
  WrapperSettings settings_{workspace_.directory};
  fs::path build_ = workspace_.directory / "build";
  fs::path state_file_ = state_of_finished_build(workspace_.directory);
  fs::path names_file_ = workspace_.directory / "names";
  KeptConfiguration configuration_{spec_, workspace_};
  UsersProducts users_products_{copy_, workspace_};
  int jobs_ = workspace_.runner.jobs();
  bool has_configured_ = false;
  bool has_earlier_objects_ = true;
};

SurveyedTarget::Kind kind_of(const Target& target) {
  using Kind = SurveyedTarget::Kind;
  if (target.is_static_library()) return Kind::static_library;
  return target.type == Target::Type::executable ? Kind::program : Kind::shared_library;
}

}  // namespace

void BuildSite::require(const char* step, const Strings& argv) const {
  const ToolRun run = runner.run(step, {argv, env, directory});
  if (run.exit.ok()) return;
  throw Failure(run.diagnose(
      error(codes::build_failed,
            fmt::format("{} {} in {}", argv[0], run.exit.describe(), spec.original_of(spec.source).string()),
            "The lines above say what went wrong. Install what is lacking, or give the project its options in "
            "project.configure_args and project.defines.")));
}

std::unique_ptr<Build> WrappedSystem::open(const BuildSpec& spec, const Workspace& workspace) const {
  return std::make_unique<WrappedBuild>(*this, spec, workspace);
}

// Nothing but a build shows what the project links, and nothing but an install what it installs.
Survey WrappedSystem::survey(const BuildSpec& wanted, const Workspace& workspace) const {
  BuildSpec spec = wanted;
  if (!spec.code.as_is) spec.code.flags = {"-O0", "-g0", "-w"};
  spec.code.directory = workspace.directory;
  const BuildResult built = open(spec, workspace)->compile({}, {});
  const Tree tree{
      .directory = built.origin.build_directory, .source = spec.source, .binaries = {}, .origin = built.origin};
  const Confinement confinement{
      .directory = workspace.directory / "installing", .writable = {workspace.directory}, .has_own_home = true};
  const auto digest = [&] { return list_contents(tree.directory, spec.copy, workspace.hashes).digest; };
  const std::string as_built = digest();
  if (tree.origin.has_install_rules && confinement.means() != Confinement::Means::none) {
    const StagingArea area{confinement.directory / "staging", "/usr/local"};
    workspace.runner.confined(confinement, [&] { succeeds([&] { install(tree, area, workspace.runner); }); });
  }
  // A run may go on from this build, and the rules may have changed it. Only its objects are then kept.
  if (digest() != as_built) fs::remove(state_of_finished_build(workspace.directory));
  std::set<fs::path> installed;
  for (const char* part : {"staging", "files"}) {
    for (const auto& file : files_below(confinement.directory / part)) installed.insert(file.filename());
  }

  remove_tree(confinement.directory);

  Survey survey{.name = spec.original_of(spec.source).filename(), .has_tests = !tree.origin.tests.command.empty()};
  const ProjectModel project = WrapperLog(workspace.directory).project({every_static_library});
  for (const auto& [name, target] : project.targets) {
    const bool is_installed = installed.contains(target.file.filename());
    survey.targets.push_back(
        {.name = name,
         .file_name = target.file.filename(),
         .kind = kind_of(target),
         .is_installed = is_installed,
         .is_helper = !is_installed && looks_like_a_helper(target.file.lexically_relative(tree.site())),
         .links = target.dependencies});
  }
  return survey;
}

ProjectModel WrappedSystem::describe(const Tree& tree) const {
  return WrapperLog(tree.origin.build_directory.parent_path()).project({});
}

void WrappedSystem::trim(const Tree& tree) const {
  remove_tree(tree.origin.build_directory.parent_path() / "lto-cache");
}

void WrappedSystem::install(const Tree& tree, const StagingArea& area, Runner& runner) const {
  Command command{tree.origin.install_command, clean_environment(),
                  resolve(tree.origin.build_directory, tree.origin.site)};
  overlay(command.env, {tree.origin.environment.begin(), tree.origin.environment.end()});
  command.env["DESTDIR"] = area.top;
  run_install(command, area, runner);
}

Findings WrappedSystem::require_program(const std::string& program, const char* package) {
  if (find_program(program)) return {};
  return {error(codes::missing_tool, program + " is not on PATH",
                fmt::format("Install it (Debian, Ubuntu: apt install {}).", package))};
}

}  // namespace pgo
