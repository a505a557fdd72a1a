#include "driver/tools/objcopy.hpp"

#include "driver/formats/elf.hpp"

namespace pgo {

void objcopy(const Strings& options, const fs::path& input, const fs::path& output, const Workspace& workspace) {
  const Command command{concatenated({{require_tool("llvm-objcopy", workspace)}, options, {input, output}})};
  const fs::perms permissions = fs::status(input).permissions();
  fs::create_directories(output.parent_path());
  workspace.runner.require("objcopy", command);
  fs::permissions(output, permissions);
}

void set_run_path(const fs::path& binary, const std::optional<std::string>& run_path, Runner& runner) {
  if (!find_program("patchelf"))
    fail(codes::missing_tool, "patchelf is needed to set the run path of " + binary.filename().string(),
         "Install it (Debian, Ubuntu: patchelf), and run again: the builds are kept.");
  Strings options{"--set-rpath", run_path.value_or("")};
  // The two kinds are searched in another order.
  if (require_elf(binary).has_rpath) options.insert(options.begin(), "--force-rpath");
  patch_elf(options, binary, runner);
  if (!run_path) patch_elf({"--remove-rpath"}, binary, runner);
}

void patch_elf(const Strings& options, const fs::path& binary, Runner& runner) {
  const fs::perms permissions = fs::status(binary).permissions();
  fs::permissions(binary, fs::perms::owner_write, fs::perm_options::add);
  runner.require("patchelf", {concatenated({{"patchelf"}, options, {binary}})});
  fs::permissions(binary, permissions);
}

fs::path require_tool(const std::string& name, const Workspace& workspace) {
  if (workspace.toolchain == nullptr)
    fail(codes::missing_tool, name + " is needed, and no LLVM was found",
         "`pgo-driver doctor` lists the packages to install.");
  throw_if_error(workspace.toolchain->missing({name}));
  return workspace.toolchain->tool(name);
}

}  // namespace pgo
