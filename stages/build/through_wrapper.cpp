#include "stages/build/through_wrapper.hpp"

#include "driver/build_system/targets.hpp"
#include "driver/build_system/wrapped_build.hpp"
#include "driver/compiler/proof.hpp"
#include "driver/compiler/runtimes.hpp"
#include "driver/formats/function_list.hpp"
#include "stages/build/checks.hpp"
#include "stages/build/exclusions.hpp"
#include "stages/build/optimization.hpp"
#include "stages/build/profile_use.hpp"

namespace pgo {

Outputs build_through_wrapper(const BuildRequest& request, const Workspace& workspace) {
  const BuildSpec& spec = request.spec;
  const CodeOptions& code = spec.code;
  Outputs outputs;
  const ProfileInUse profile(request, {}, false, workspace, outputs.findings);
  build_runtimes({}, code, workspace);
  const FileExclusions before = FileExclusions::load(code.exclusions_file());
  const FileExclusions now = file_exclusions_of(spec);
  write_if_changed(code.exclusions_file(), now.to_text());
  WrappedBuild built = run_wrapped_build(spec, workspace, [&](const cmake::CompileCommand& command) {
    return before.treatment_of(command.source) != now.treatment_of(command.source) ||
           (code.profile && !is_file(function_list_of(command.object)));
  });
  const auto& commands = built.log.compiles;
  if (commands.empty()) {
    fail(codes::flags_not_applied, "the build compiled no C or C++ file through the driver's wrapper",
         "It must call its compiler as $(CC), or by a plain name such as gcc. If it builds nothing by default, name "
         "project.goals.");
  }
  Strings wanted = spec.targets.build;
  append(wanted, spec.targets.optimize.value_or(Strings{}));
  const cmake::Codemodel project = built.log.project(wanted);
  Tree tree{workspace.directory / "build", spec.source, choose_targets(spec.targets, project, {}).binaries,
            spec.emulator};
  tree.origin = {.build_directory = tree.directory,
                 .has_install_rules = !built.install.command.empty(),
                 .install_prefix = spec.install_prefix,
                 .system = spec.system,
                 .install_command = built.install.command,
                 .test_command = built.test_command,
                 .environment = built.environment};
  append(outputs.findings, check_optimization_level(commands));
  append(outputs.findings, prove_link_commands(project, tree, code));
  check_exclusions(spec, commands);
  check_requirements(request, tree, project);
  append(outputs.findings, prove_binaries(tree, code, workspace.runner));
  throw_if_error(outputs.findings);
  profile.account(commands, tree, outputs);
  if (!code.as_is) tree.origin.optimization = optimization_of(request, commands, *workspace.toolchain);

  outputs.reads = std::move(built.reads);
  tree.digest = hash_text(outputs.reads.to_json().dump());
  for (const auto& [name, target] : project.targets) {
    outputs.other_files.push_back(target.file);
    tree.digest = hash_text(tree.digest + workspace.hashes.of(target.file));
  }
  outputs.tree = std::move(tree);
  return outputs;
}

}  // namespace pgo
