#include "stages/install/package.hpp"

#include "driver/tools/build_environment.hpp"
#include "driver/tools/cmake.hpp"
#include "driver/util/resources.hpp"
#include "stages/install/rules.hpp"

namespace pgo {

fs::path make_packages(const std::string& generator, const Tree& tree, const StagedTree& staged,
                       const Workspace& workspace) {
  workspace.runner.progress().activity("packaging");
  const fs::path script = workspace.directory / "swap-in.cmake";
  const fs::path configuration = workspace.directory / "CPackConfig.cmake";
  write_file(script, embedded_files().at("caches/swap-in.cmake"));
  write_file(
      configuration,
      fmt::format(
          "include({})\nlist(APPEND CPACK_PRE_BUILD_SCRIPTS {})\nset(CPACK_PGO_DRIVER_ROOT {})\n"
          "set(CPACK_PGO_DRIVER_FILES {})\nset(CPACK_PGO_DRIVER_STRIP {})\n",
          cmake::quote((tree.origin.build_directory / "CPackConfig.cmake").string()), cmake::quote(script.string()),
          cmake::quote(staged.root.string()), cmake::quote(join({staged.changed.begin(), staged.changed.end()}, ";")),
          cmake::quote(workspace.toolchain != nullptr ? workspace.toolchain->tool("llvm-strip").string() : "strip")));
  const Confinement confinement = confinement_to_install(tree, workspace);
  if (confinement.means() == Confinement::Means::none && !Confinement::is_lifted())
    fail(codes::unconfined, "CPack runs the project's install rules, which this machine cannot confine",
         R"(To trust the project, add "writable": ["/"] to the recipe.)");
  fs::path directory = fresh_directory(workspace.directory / "packages");
  workspace.runner.require("package", {.argv = {"cpack", "-G", generator, "--config", configuration, "-B", directory},
                                       .env = clean_environment(),
                                       .cwd = workspace.directory,
                                       .confinement = confinement});
  remove_tree(directory / "_CPack_Packages");
  if (list_directory(directory).empty())
    fail(codes::tool_failed, "CPack succeeded, and made no package",
         fmt::format("Its log is in {}.", (workspace.directory / "logs").string()));
  return directory;
}

}  // namespace pgo
