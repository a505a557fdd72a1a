#include "stages/build/inputs.hpp"

#include "driver/build_system/build_system.hpp"
#include "driver/tools/build_environment.hpp"
#include "driver/tools/cmake.hpp"
#include "driver/util/resources.hpp"
#include "driver/util/shell.hpp"

namespace pgo {

void declare_inputs(const BuildSpec& spec, const Project& project, const Resolver& resolver, Inputs& inputs) {
  const CodeOptions& code = spec.code;
  inputs.project(spec.source);
  inputs.setting("the targets", std::vector<Json>{spec.targets.build, spec.targets.optimize});
  inputs.setting("the configuration", std::vector<Json>{spec.defines, spec.caches, spec.toolchain_file, spec.emulator});
  inputs.setting("the environment", spec.env);
  if (!build_system(spec.system).traits().lists_commands)
    inputs.setting("the build system", std::vector<Json>{to_string(spec.system), spec.configure_args, spec.goals});
  if (!spec.commands.empty()) inputs.setting("the commands", spec.commands);
  inputs.setting("the flags", std::vector<Json>{code.flags, code.link_flags, code.lto,
                                                code.instrument ? to_string(*code.instrument) : ""});
  if (const Exclusions& excluded = code.exclusions; excluded.names_files() || !excluded.profile_functions.empty()) {
    inputs.setting("the exclusions", std::vector<Json>{excluded.lto, excluded.profile, excluded.profile_functions,
                                                       excluded.pass_files, excluded.passes});
  }
  for (const auto& script : project.scripts()) {
    for (const auto& file : cmake::with_includes(script.path(resolver))) inputs.file(file);
  }

  for (const auto& part : spec.trainer) {
    if (is_folder(part))
      inputs.project(part);
    else
      inputs.file(part);
  }
  if (!spec.trainer.empty()) inputs.setting("the trainer", spec.trainer, Scope::local);
  inputs.setting("the configuration", std::vector<Json>{spec.source, spec.launcher, code.shares_front_end},
                 Scope::local);
  inputs.setting("the environment", inherited_search_paths(), Scope::local);
  inputs.setting("the flags", code.programs, Scope::local);
  inputs.setting("the prefix", spec.install_prefix, Scope::local);
  if (code.profile) inputs.setting("the untrained targets", code.profile->untrained_targets, Scope::local);
  inputs.setting("what is required of it", code.required.to_json(), Scope::local);
  // A new profile has a new name, and is reported as the result of its own stage.
  std::string flags(embedded_files().at("caches/inject.cmake"));
  for (const auto& flag : plan_flags(code).flags) flags += shell_join(flag.arguments);
  inputs.setting("the flags", code.profile ? replace_all(flags, code.profile->file, "") : flags, Scope::local);
  if (code.as_is) inputs.file_group("the default compiler", default_tools(spec.env));
  for (const auto& runtime : {project.profile_runtime, project.bolt_runtime}) {
    if (runtime) inputs.file(runtime->path(), Scope::local);
  }
  for (const auto& [name, value] : spec.defines) {
    if (value.starts_with('/') && is_file(value)) inputs.file(value, Scope::local);
  }
}

}  // namespace pgo
