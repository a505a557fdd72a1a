#include "driver/build_system/cmake/trim.hpp"

#include <algorithm>

#include "driver/build_system/cmake/codemodel.hpp"
#include "driver/project/project_model.hpp"

namespace pgo {
namespace {

fs::path marker_of(const fs::path& build) { return build.parent_path() / "trimmed"; }

// An install copies an object library's objects, and knows the bitcode in a static library by its objects.
bool may_install_objects(const Tree& tree, const CompileCommands& commands) {
  const bool has_lto = std::ranges::any_of(
      commands, [](const auto& command) { return contains(join(command.arguments, " "), " -flto"); });
  const ProjectModel project = cmake::read_codemodel(tree.directory);
  return std::ranges::any_of(project.targets | std::views::values, [&](const Target& target) {
    const bool is_installed =
        !target.destinations.empty() || std::ranges::count(tree.origin.static_libraries, target.file) > 0;
    return target.is_linked_in && is_installed && (has_lto || !target.is_static_library());
  });
}

}  // namespace

void trim_build(const Tree& tree) {
  const fs::path& build = tree.directory;
  if (build != tree.origin.build_directory || !is_file(build / "build.ninja") || is_trimmed(build)) return;
  write_file(marker_of(build), "");
  remove_tree(build.parent_path() / "lto-cache");
  const auto commands = read_compile_commands(build);
  if (may_install_objects(tree, commands)) return;
  for (const auto& command : commands) fs::remove(command.object);
}

bool is_trimmed(const fs::path& build) { return is_file(marker_of(build)); }

void forget_trimming(const fs::path& build) { fs::remove(marker_of(build)); }

}  // namespace pgo
