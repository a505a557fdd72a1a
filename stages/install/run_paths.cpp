#include "stages/install/run_paths.hpp"

#include "driver/compiler/wrapper_settings.hpp"
#include "driver/formats/elf.hpp"
#include "driver/tools/objcopy.hpp"

namespace pgo {
namespace {

// Hard links share one run path, and $ORIGIN differs for each.
Paths directories_of(const fs::path& file, const Paths& all) {
  if (fs::hard_link_count(file) == 1) return {file.parent_path()};
  Paths directories;
  for (const auto& other : all) {
    if (!fs::is_symlink(other) && fs::equivalent(other, file)) directories.push_back(other.parent_path());
  }
  return directories;
}

}  // namespace

void replace_wrapper_run_paths(StagedTree& staged, const fs::path& prefix, const Workspace& workspace) {
  const Paths all = files_below(staged.root);
  for (const auto& file : staged.files()) {
    const ElfFacts facts = read_elf(file).value_or(ElfFacts{});
    const std::string old = facts.run_path.value_or("");
    if (!contains(old, run_path_mark)) continue;
    const Paths directories = directories_of(file, all);
    Strings entries;
    for (const auto& needed : facts.needed) {
      const auto library = std::ranges::find(all, fs::path(needed), &fs::path::filename);
      if (library == all.end()) continue;
      for (const auto& directory : directories)
        add_once(entries, ("$ORIGIN" / library->parent_path().lexically_relative(directory)).string());
    }
    for (const auto entry : split(old, ':')) {
      const bool is_covered = !entries.empty() && is_within(entry, prefix);
      if (!entry.empty() && !entry.ends_with(run_path_mark) && !is_covered) add_once(entries, std::string(entry));
    }
    set_run_path(file, entries.empty() ? std::nullopt : std::optional(join(entries, ":")), workspace.runner);
    staged.changed.insert(file.lexically_relative(staged.root));
  }
}

}  // namespace pgo
