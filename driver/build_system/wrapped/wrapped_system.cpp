#include "driver/build_system/wrapped/wrapped_system.hpp"

#include "driver/build_system/wrapped/wrapped_build.hpp"
#include "driver/build_system/wrapped/wrapper_log.hpp"
#include "driver/tools/build_environment.hpp"

namespace pgo {
namespace {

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
  return open_wrapped_build(*this, spec, workspace);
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
  // A run may go on from this build, and the rules may have changed it.
  if (digest() != as_built) forget_wrapped_build(workspace.directory);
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

Command WrappedSystem::install_command(const Tree& tree, const StagingArea& area) {
  Command command{tree.origin.install_command, clean_environment(),
                  resolve(tree.origin.build_directory, tree.origin.site)};
  overlay(command.env, {tree.origin.environment.begin(), tree.origin.environment.end()});
  command.env["DESTDIR"] = area.top;
  return command;
}

void WrappedSystem::install(const Tree& tree, const StagingArea& area, Runner& runner) const {
  runner.require("install", install_command(tree, area));
}

Findings WrappedSystem::require_program(const std::string& program, const char* package) {
  if (find_program(program)) return {};
  return {error(codes::missing_tool, program + " is not on PATH",
                fmt::format("Install it (Debian, Ubuntu: apt install {}).", package))};
}

}  // namespace pgo
