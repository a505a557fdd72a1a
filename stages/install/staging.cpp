#include "stages/install/staging.hpp"

#include <algorithm>

#include "driver/formats/elf.hpp"
#include "driver/tools/build_environment.hpp"
#include "driver/tools/cmake.hpp"
#include "driver/util/shell.hpp"
#include "stages/install/binary_edits.hpp"
#include "stages/install/rules.hpp"
#include "stages/install/run_paths.hpp"

namespace pgo {
namespace {

// Rules that use the prefix while configuring have put their files under that one, if the recipe set another.
void gather_under_root(const fs::path& configured_prefix, const StagedTree& staged, Runner& runner) {
  const fs::path configured = staged.top / configured_prefix.relative_path();
  if (configured_prefix.empty() || !is_folder(configured) || is_within(staged.root, configured) ||
      is_within(configured, staged.root))
    return;
  fs::copy(configured, staged.root,
           fs::copy_options::recursive | fs::copy_options::copy_symlinks | fs::copy_options::skip_existing);
  remove_tree(configured);
  runner.journal(shell_join({"cp", "-a", configured / ".", staged.root}));
}

// Installed files are known by their build ids, since rules may rename them.
void take_optimized_binaries(const Tree& tree, StagedTree& staged, const Workspace& workspace) {
  std::map<std::string, Paths> by_build_id;
  for (const auto& file : staged.files()) {
    if (const auto facts = read_elf(file); facts && facts->linked && !facts->build_id.empty())
      by_build_id[facts->build_id].push_back(file);
  }
  for (const auto& binary : tree.binaries) {
    const auto original = read_elf(tree.origin.build_directory / binary.file.lexically_relative(tree.directory));
    // Some rules, such as libtool's, link a file again as they install it.
    if (original && !by_build_id.contains(original->build_id)) {
      for (const auto& file : staged.files()) {
        if (file.filename() == binary.file.filename() && read_elf(file))
          by_build_id[original->build_id].push_back(file);
      }
    }
    const auto installed = original ? by_build_id.find(original->build_id) : by_build_id.end();
    if (installed == by_build_id.end()) continue;
    // A copy under another name, as gunzip is of gzip, may act differently. So the program's own name comes first.
    std::ranges::sort(installed->second, {},
                      [&](const fs::path& file) { return std::pair(file.filename() != binary.file.filename(), file); });
    for (const auto& file : installed->second) {
      if (require_elf(file).is_debug_file) continue;
      staged.binaries.push_back(binary);
      staged.binaries.back().file = file.lexically_relative(staged.root);
    }
    if (!require_elf(binary.file).was_bolted() || original->was_bolted()) continue;
    replace_with_rewritten(installed->second, binary.file, workspace);
    for (const auto& file : installed->second) staged.changed.insert(file.lexically_relative(staged.root));
  }
}

void copy_static_libraries(const Tree& tree, const StagedTree& staged, Runner& runner) {
  const Paths installed = staged.files();
  for (const auto& library : tree.origin.static_libraries) {
    if (std::ranges::count(installed, library.filename(), &fs::path::filename) > 0) continue;
    fs::create_directories(staged.root / "lib");
    fs::copy_file(library, staged.root / "lib" / library.filename());
    runner.journal(shell_join({"install", "-D", "-m", "644", library, staged.root / "lib" / library.filename()}));
  }
}

void copy_binaries(const Tree& tree, StagedTree& staged, Runner& runner) {
  // Programs find the project's libraries through $ORIGIN, so where there are any, the layout must stay.
  const bool keep_layout = !std::ranges::all_of(tree.binaries, &Binary::executable);
  staged.binaries.clear();
  for (Binary binary : tree.binaries) {
    if (binary.is_trainer || (binary.executable && !binary.optimized)) continue;
    const fs::path from = binary.file;
    binary.file = keep_layout ? from.lexically_relative(tree.directory) : "bin" / from.filename();
    const fs::path to = staged.root / binary.file;
    fs::create_directories(to.parent_path());
    fs::copy_file(from, to, fs::copy_options::overwrite_existing);
    runner.journal(shell_join({"install", "-D", from, to}));
    for (const auto& neighbour : list_directory(from.parent_path())) {
      const fs::path link = to.parent_path() / neighbour.filename();
      if (fs::is_symlink(neighbour) && is_file(neighbour) && fs::equivalent(neighbour, from) && !fs::exists(link))
        fs::create_symlink(from.filename(), link);
    }
    staged.binaries.push_back(binary);
  }
}

}  // namespace

Paths StagedTree::files() const {
  Paths found = files_below(top);
  std::erase_if(found, [](const fs::path& file) { return fs::is_symlink(file); });
  return found;
}

Paths StagedTree::linked_files() const {
  Paths found = files();
  std::erase_if(found, [](const fs::path& file) {
    const auto facts = read_elf(file);
    return !facts || !facts->linked || facts->is_debug_file;
  });
  return found;
}

StagedTree stage_install(const Tree& tree, const fs::path& prefix, const Strings& components, const fs::path& top,
                         const Workspace& workspace) {
  StagedTree staged{fresh_directory(top), fresh_directory(resolve(top, prefix.relative_path()))};
  if (tree.origin.has_install_rules) {
    staged.findings = run_install_rules(tree, {top, prefix, components}, workspace);
    gather_under_root(tree.origin.install_prefix, staged, workspace.runner);
    take_optimized_binaries(tree, staged, workspace);
  }
  if (components.empty() && std::ranges::none_of(staged.binaries, &Binary::optimized))
    copy_binaries(tree, staged, workspace.runner);
  if (components.empty()) copy_static_libraries(tree, staged, workspace.runner);
  replace_wrapper_run_paths(staged, prefix, workspace);
  return staged;
}

Findings files_outside_the_prefix(const StagedTree& staged) {
  Strings outside;
  for (const auto& file : staged.files()) {
    if (!is_within(file, staged.root)) outside.push_back("/" / file.lexically_relative(staged.top));
  }
  if (outside.empty()) return {};
  return {
      warning(codes::foreign_file,
              fmt::format("the project installs files outside the prefix, which were left out: {}", join_some(outside)),
              "Make their destinations relative through project.defines, or give the install stage a \"destdir\".")};
}

}  // namespace pgo
