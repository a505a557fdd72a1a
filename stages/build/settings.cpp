#include "stages/build/settings.hpp"

#include "driver/build_system/build_system.hpp"
#include "driver/util/shell.hpp"

namespace pgo {

void check_keys_for_system(const Project& project, const Fields& fields) {
  const SystemKind system = project.system();
  const auto refuse_if = [&](bool is_wrong, const char* key, const char* fix) {
    if (is_wrong) fields.complain("", fmt::format("\"{}\" does not go with {}", key, to_string(system)), fix);
  };
  if (system == SystemKind::cmake) {
    // A source that is still to be fetched has not shown its build system yet.
    const bool is_known = project.named_system || is_folder(project.source.path());
    refuse_if(is_known && !project.configure_args.empty(), "configure_args",
              R"(Use "defines", or name another "system".)");
    refuse_if(is_known && !project.goals.empty(), "goals", R"(Use "targets", or name another "system".)");
    return;
  }
  refuse_if(system == SystemKind::make && !project.configure_args.empty(), "configure_args",
            R"(Give Make's variables in "defines".)");
  refuse_if(!project.caches.empty(), "caches", R"(Use "defines" or "configure_args".)");
  refuse_if(!project.preset.empty(), "preset", R"(Use "defines" or "configure_args".)");
  refuse_if(!project.trainer.empty(), "trainer", R"(Name a program of the project among the "targets".)");
  refuse_if(project.toolchain_file.has_value(), "toolchain_file", "Cross builds need CMake.");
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
  if (spec.system != SystemKind::cmake)
    details.push_back(fmt::format("with {}, through a compiler wrapper", to_string(spec.system)));
  if (!spec.configure_args.empty()) details.push_back("configure: " + shell_join(spec.configure_args));
  if (!spec.goals.empty()) details.push_back("goals: " + shell_join(spec.goals));
  if (spec.code.huge_heap) details.push_back("huge pages for the heap of " + join_some(spec.code.programs));
  if (!preset.empty()) details.push_back("preset: " + preset);
  for (const auto& part : spec.trainer) details.push_back("trainer: " + part.string());
  for (const auto& cache : spec.caches) details.push_back("-C " + cache.string());
  for (const auto& [name, value] : spec.defines) details.push_back(fmt::format("-D{}={}", name, value));
  for (const auto& [name, value] : spec.env) {
    if (value) details.push_back(fmt::format("env {}={}", name, *value));
  }
  return details;
}

}  // namespace pgo
