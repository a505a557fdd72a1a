#include "stages/build/settings.hpp"

#include "driver/build_system/build_system.hpp"
#include "driver/tools/build_environment.hpp"
#include "driver/tools/cmake.hpp"
#include "driver/util/resources.hpp"
#include "driver/util/shell.hpp"

namespace pgo {

void check_keys_for_system(const Project& project, const Fields& fields) {
  // A source that is still to be fetched has not shown its build system yet.
  if (!project.named_system && !is_folder(project.source.path())) return;
  const Strings& known = build_system(project.system()).traits().keys;
  const std::string name = to_string(project.system());
  const auto refuse_if = [&](bool is_set, const char* key, const char* fix) {
    if (is_set && !has(known, key)) fields.complain("", fmt::format("\"{}\" does not go with {}", key, name), fix);
  };
  refuse_if(!project.configure_args.empty(), "configure_args", R"(Use "defines", or name another "system".)");
  refuse_if(!project.goals.empty(), "goals", R"(Use "targets", or name another "system".)");
  refuse_if(!project.commands.empty(), "commands", R"(Write "system": "script".)");
  refuse_if(!project.caches.empty(), "caches", R"(Use "defines" or "configure_args".)");
  refuse_if(!project.preset.empty(), "preset", R"(Use "defines" or "configure_args".)");
  if (!has(known, "trainer") && project.trainer.size() == 1 && is_folder(project.trainer[0].path()))
    fields.complain("", fmt::format("a directory as the \"trainer\" does not go with {}", name),
                    "List its source files.");
  refuse_if(project.toolchain_file.has_value(), "toolchain_file", "Cross builds need CMake.");
  if (has(known, "commands") && !project.commands.contains("build"))
    fields.complain("", "a script needs a command that builds",
                    R"(Add "commands": { "build": "./build.sh" } to "project".)");
}

void add_own_flags(const Project& project, BuildSpec& spec) {
  if (spec.code.as_is) spec.env.merge(own_compiler_settings());
  for (const auto& [name, value] : expand_environment(project.own_flags, {})) {
    Strings flags;
    const std::string text = value.value_or("");
    for (const auto word : split(text, ' '))
      flags.push_back(spec.code.as_is ? std::string(word) : spec.code.compiler().translate(std::string(word)));
    spec.env.try_emplace(name, join(flags, " "));
  }
}

Strings describe_settings(const BuildSpec& spec, const std::string& preset) {
  Strings details;
  if (!spec.toolchain_file.empty()) details.push_back("toolchain file: " + spec.toolchain_file.string());
  if (!spec.emulator.empty()) details.push_back("emulator: " + shell_join(spec.emulator));
  if (!spec.launcher.empty()) details.push_back("launcher: " + shell_join(spec.launcher));
  const Exclusions& excluded = spec.code.exclusions;
  if (!excluded.lto.empty()) details.push_back("without LTO: " + join_some(excluded.lto));
  for (const Strings& names : {excluded.profile, excluded.profile_functions}) {
    if (!names.empty()) details.push_back("left out of the profile: " + join_some(names));
  }
  if (!excluded.pass_files.empty())
    details.push_back(fmt::format("no passes after number {}: {}", excluded.passes, join_some(excluded.pass_files)));
  for (const auto& [step, text] : spec.commands) details.push_back(fmt::format("{}: {}", step, text));
  if (!build_system(spec.system).traits().lists_commands)
    details.push_back(fmt::format("with {}, through a compiler wrapper", to_string(spec.system)));
  if (!spec.configure_args.empty()) details.push_back("configure: " + shell_join(spec.configure_args));
  if (!spec.goals.empty()) details.push_back("goals: " + shell_join(spec.goals));
  for (const auto& source : spec.code.program_helpers)
    details.push_back(fmt::format("{} in {}, for huge pages", source, join_some(spec.code.programs)));
  if (!preset.empty()) details.push_back("preset: " + preset);
  for (const auto& part : spec.trainer) details.push_back("trainer: " + part.string());
  for (const auto& cache : spec.caches) details.push_back("-C " + cache.string());
  for (const auto& [name, value] : spec.defines) details.push_back(fmt::format("-D{}={}", name, value));
  for (const auto& [name, value] : spec.env) {
    if (value) details.push_back(fmt::format("env {}={}", name, *value));
  }
  return details;
}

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
