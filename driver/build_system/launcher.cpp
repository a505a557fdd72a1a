#include "driver/build_system/launcher.hpp"

#include "driver/tools/build_environment.hpp"

namespace pgo {

fs::path launcher_of(const Workspace& workspace) { return workspace.shared / "pgo-launcher"; }

Strings compile_launcher(const CodeOptions& code, const Workspace& workspace) {
  if (code.as_is) return {launcher_of(workspace), "job", "--"};
  // The exclusions are named even while there are none, so that the first one does not change every command.
  Strings command{launcher_of(workspace), "compile", "--exclusions=" + code.exclusions_file().string()};
  append(command, code.compiler().launcher_options(code, workspace));
  if (!code.has_unknown_rules) command.push_back("--build=" + (code.directory / "build").string());
  return concatenated({command, {"--"}});
}

Strings link_launcher(const CodeOptions& code, const Workspace& workspace) {
  if (code.as_is) return {launcher_of(workspace), "job", "--"};
  Strings command{launcher_of(workspace), "link"};
  if (code.use_lld) command.emplace_back("--lld");
  // The symbols of an instrumented binary show whether all its code went through the launcher.
  if (code.instrument) command.emplace_back("--instrumented");
  if (code.needs_symbols() || code.instrument) command.emplace_back("--keep-symbols");
  if (code.required.has(Need::build_id)) command.emplace_back("--keep-build-id");
  return concatenated({command, {"--"}});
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
