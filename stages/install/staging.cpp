#include "stages/install/staging.hpp"

#include <algorithm>

#include "driver/compiler/wrapper_settings.hpp"
#include "driver/formats/elf.hpp"
#include "driver/tools/objcopy.hpp"
#include "driver/util/shell.hpp"
#include "stages/install/binary_edits.hpp"
#include "stages/install/rules.hpp"

namespace pgo {
namespace {

// A rule may make a link to a place among the user's files, which nothing here must follow.
bool is_staged(const fs::path& path, const StagedTree& staged) {
  return is_within(fs::weakly_canonical(path), fs::canonical(staged.top));
}

// Where the rules have put nothing into the prefix, they have one of their own.
fs::path prefix_in_effect(const Tree& tree, const StagedTree& staged) {
  const fs::path& configured = tree.origin.install_prefix;
  const fs::path place = staged.top / configured.relative_path();
  const bool is_in_use = !configured.empty() && is_staged(place, staged) && !files_below(place).empty();
  if (is_in_use || !files_below(staged.root).empty()) return configured;
  Paths installed = files_below(staged.top);
  for (auto& file : installed) file = "/" / file.lexically_relative(staged.top);
  return likely_prefix_of(installed);
}

// Rules that use the prefix while configuring have put their files under that one, if the recipe set another.
void gather_under_root(const fs::path& configured_prefix, const StagedTree& staged, Runner& runner) {
  const fs::path configured = resolve(staged.top, configured_prefix.relative_path());
  const bool is_above = is_within(staged.root, configured);
  if (configured_prefix.empty() || !is_staged(configured, staged) || is_within(configured, staged.root) ||
      (is_above && !fs::is_empty(staged.root)))
    return;
  for (const auto& entry : list_directory(configured)) {
    if (is_within(staged.root, entry)) continue;
    runner.require("gather", {{"cp", "-a", entry, staged.root}});
    remove_tree(entry);
  }
  std::error_code not_empty;
  fs::remove(configured, not_empty);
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
  const Paths& libraries = tree.origin.static_libraries;
  for (const auto& library : libraries) {
    if (std::ranges::count(installed, library.filename(), &fs::path::filename) > 0) continue;
    const bool has_a_namesake = std::ranges::count(libraries, library.filename(), &fs::path::filename) > 1;
    const fs::path to = staged.root / "lib" /
                        (has_a_namesake ? library.lexically_relative(tree.origin.build_directory) : library.filename());
    fs::create_directories(to.parent_path());
    if (read_file(library, 7) != "!<thin>") {
      fs::copy_file(library, to);
      runner.journal(shell_join({"install", "-D", "-m", "644", library, to}));
      continue;
    }
    // A thin archive only names its members.
    Strings command{"ar", "qcsD", to};
    for_each_line(runner.require("members", {{"ar", "t", library}}).log,
                  [&](std::string_view member) { command.emplace_back(member); });
    runner.require("archive", {command});
  }
}

void copy_binaries(const Tree& tree, StagedTree& staged, Runner& runner) {
  // Programs find the project's libraries through $ORIGIN, so where there are any, the layout must stay.
  bool keep_layout = !std::ranges::all_of(tree.binaries, &Binary::executable);
  // In one directory, two programs of one name would overwrite each other.
  std::set<fs::path> names;
  for (const auto& binary : tree.optimized()) keep_layout = keep_layout || !names.insert(binary.file.filename()).second;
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

// A rule may have copied a link that stands for a binary in the source tree.
void resolve_links_into(const fs::path& build, const StagedTree& staged) {
  for (const auto& link : files_below(staged.root)) {
    if (!fs::is_symlink(link) || !is_within(fs::read_symlink(link), build)) continue;
    const fs::path file = fs::read_symlink(link);
    fs::remove(link);
    fs::copy_file(file, link);
  }
}

// An absolute link into the prefix would lead nowhere before the delivery, or to an earlier install.
void make_inner_links_relative(const StagedTree& staged, const fs::path& prefix) {
  for (const auto& link : Paths(fs::recursive_directory_iterator(staged.root), {})) {
    if (!fs::is_symlink(link) || !is_within(fs::read_symlink(link), prefix)) continue;
    const fs::path target = resolve(staged.root, fs::read_symlink(link).lexically_relative(prefix));
    if (!fs::exists(fs::symlink_status(target))) continue;
    fs::remove(link);
    fs::create_symlink(target.lexically_relative(link.parent_path()), link);
  }
}

bool has_a_hard_link_elsewhere(const fs::path& file, const Paths& all) {
  return fs::hard_link_count(file) > 1 && std::ranges::any_of(all, [&](const fs::path& other) {
           return other.parent_path() != file.parent_path() && !fs::is_symlink(other) && fs::equivalent(other, file);
         });
}

// The compiler wrapper gave binaries run paths for the build tree. This turns them into run paths for the staged one.
void replace_wrapper_run_paths(StagedTree& staged, const fs::path& prefix, Runner& runner) {
  const Paths all = files_below(staged.root);
  for (const auto& file : staged.files()) {
    const ElfFacts facts = read_elf(file).value_or(ElfFacts{});
    const std::string old = facts.run_path.value_or("");
    if (!contains(old, run_path_mark)) continue;
    // Hard links share one run path, and a way from $ORIGIN that suits one could lead another out of the prefix.
    if (has_a_hard_link_elsewhere(file, all)) {
      const fs::path copy = file.string() + ".pgo-driver";
      runner.require("copy", {{"cp", "-p", file, copy}});
      runner.require("copy", {{"mv", "-f", copy, file}});
    }
    Strings entries;
    std::set<fs::path> replaced;
    for (const auto& needed : facts.needed) {
      const auto library = std::ranges::find(all, fs::path(needed), &fs::path::filename);
      if (library == all.end()) continue;
      add_once(entries, ("$ORIGIN" / library->parent_path().lexically_relative(file.parent_path())).string());
      replaced.insert(resolve(prefix, library->parent_path().lexically_relative(staged.root)));
    }
    for (const auto entry : split(old, ':')) {
      const bool is_covered = entry.starts_with('/') && replaced.contains(resolve("/", entry));
      if (!entry.empty() && !entry.ends_with(run_path_mark) && !is_covered) add_once(entries, std::string(entry));
    }
    set_run_path(file, entries.empty() ? std::nullopt : std::optional(join(entries, ":")), runner);
    staged.changed.insert(file.lexically_relative(staged.root));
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
                         bool delivers_top, const Workspace& workspace) {
  StagedTree staged{fresh_directory(top), fresh_directory(resolve(top, prefix.relative_path()))};
  if (tree.origin.has_install_rules) {
    staged.findings = run_install_rules(tree, {top, prefix, components}, workspace);
    if (!is_staged(staged.root, staged))
      fail(codes::tool_failed, fmt::format("an install rule turns {} into a link", prefix.string()),
           "Give the directory that it leads to as the prefix.");
    gather_under_root(delivers_top ? tree.origin.install_prefix : prefix_in_effect(tree, staged), staged,
                      workspace.runner);
    resolve_links_into(tree.origin.build_directory, staged);
    make_inner_links_relative(staged, prefix);
    take_optimized_binaries(tree, staged, workspace);
  }
  if (components.empty() && std::ranges::none_of(staged.binaries, &Binary::optimized))
    copy_binaries(tree, staged, workspace.runner);
  if (components.empty()) copy_static_libraries(tree, staged, workspace.runner);
  replace_wrapper_run_paths(staged, prefix, workspace.runner);
  return staged;
}

}  // namespace pgo
