#include "driver/build_system/launcher.hpp"

#include "driver/tools/build_environment.hpp"

namespace pgo {
namespace {

Strings launcher_command(const Workspace& workspace, Strings start, const Strings& options) {
  start.insert(start.begin(), launcher_of(workspace));
  append(start, options);
  start.emplace_back("--");
  return start;
}

}  // namespace

fs::path launcher_of(const Workspace& workspace) { return workspace.shared / "pgo-launcher"; }

Strings compile_launcher(const CodeOptions& code, const Workspace& workspace) {
  if (code.as_is) return launcher_command(workspace, {"job"}, {});
  Strings options = code.compiler().launcher_options(code, workspace);
  if (!code.has_unknown_rules) options.push_back("--build=" + (code.directory / "build").string());
  // The exclusions are named even while there are none, so that the first one does not change every command.
  return launcher_command(workspace, {"compile", "--exclusions=" + code.exclusions_file().string()}, options);
}

Strings link_launcher(const CodeOptions& code, const Workspace& workspace) {
  if (code.as_is) return launcher_command(workspace, {"job"}, {});
  Strings options;
  if (code.use_lld) options.emplace_back("--lld");
  // The symbols of an instrumented binary show whether all its code went through the launcher.
  if (code.instrument) options.emplace_back("--instrumented");
  if (code.needs_symbols() || code.instrument) options.emplace_back("--keep-symbols");
  if (code.required.has(Need::build_id)) options.emplace_back("--keep-build-id");
  return launcher_command(workspace, {"link"}, options);
}

void install_launcher(const Workspace& workspace) {
  const std::string helper = read_file(find_helper("pgo-launcher").value_or("pgo-launcher"));
  const fs::path launcher = launcher_of(workspace);
  if (is_program(launcher) && read_file(launcher) == helper) return;
  const fs::path copy = temporary_name_for(launcher);
  write_file(copy, helper);
  fs::permissions(copy, fs::perms::owner_exec, fs::perm_options::add);
  fs::rename(copy, launcher);
}

std::string identity_of_tools(const BuildSpec& spec, const Workspace& workspace) {
  std::string identity = inherited_search_paths() + Json(spec.env).dump();
  if (!spec.code.as_is) return hash_text(identity + compiler_identity(workspace));
  for (const auto& tool : default_tools(spec.env)) identity += workspace.hashes.of(tool);
  return hash_text(identity);
}

}  // namespace pgo
