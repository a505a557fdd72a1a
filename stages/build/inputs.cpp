#include "stages/build/inputs.hpp"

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
  if (spec.system != SystemKind::cmake)
    inputs.setting("the build system", std::vector<Json>{to_string(spec.system), spec.configure_args, spec.goals});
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
  inputs.setting("the environment", cmake::inherited_search_paths(), Scope::local);
  if (code.huge_heap) inputs.setting("the flags", code.program_link_flags, Scope::local);
  inputs.setting("the prefix", spec.install_prefix, Scope::local);
  if (code.profile) inputs.setting("the untrained targets", code.profile->untrained_targets, Scope::local);
  inputs.setting("what is required of it", code.required.to_json(), Scope::local);
  // A new profile has a new name, and is reported as the result of its own stage.
  std::string flags(embedded_files().at("caches/inject.cmake"));
  for (const auto& flag : derive_flags(code)) flags += shell_join(flag.arguments);
  inputs.setting("the flags", code.profile ? replace_all(flags, code.profile->file, "") : flags, Scope::local);
  for (const auto& tool : code.as_is ? cmake::default_tools(spec.env) : Paths{}) inputs.file(tool, Scope::local);
  for (const auto& runtime : {project.profile_runtime, project.bolt_runtime}) {
    if (runtime) inputs.file(runtime->path(), Scope::local);
  }
  for (const auto& [name, value] : spec.defines) {
    if (value.starts_with('/') && is_file(value)) inputs.file(value, Scope::local);
  }
}

}  // namespace pgo
