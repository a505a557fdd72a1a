#include "driver/tools/objcopy.hpp"

namespace pgo {

void objcopy(const Strings& options, const fs::path& input, const fs::path& output, const Workspace& workspace) {
  Command command{{require_tool("llvm-objcopy", workspace)}};
  append(command.argv, options);
  append(command.argv, {input, output});
  const fs::perms permissions = fs::status(input).permissions();
  fs::create_directories(output.parent_path());
  workspace.runner.require("objcopy", command);
  fs::permissions(output, permissions);
}

fs::path require_tool(const std::string& name, const Workspace& workspace) {
  if (workspace.toolchain == nullptr)
    fail(codes::missing_tool, name + " is needed, and no LLVM was found",
         "`pgo-driver doctor` lists the packages to install.");
  throw_if_error(workspace.toolchain->missing({name}));
  return workspace.toolchain->tool(name);
}

}  // namespace pgo
