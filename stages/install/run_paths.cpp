#include "stages/install/run_paths.hpp"

#include <algorithm>

#include "driver/compiler/wrapper_settings.hpp"
#include "driver/formats/elf.hpp"
#include "driver/tools/objcopy.hpp"

namespace pgo {
namespace {

bool has_a_hard_link_elsewhere(const fs::path& file, const Paths& all) {
  return fs::hard_link_count(file) > 1 && std::ranges::any_of(all, [&](const fs::path& other) {
           return other.parent_path() != file.parent_path() && !fs::is_symlink(other) && fs::equivalent(other, file);
         });
}

void make_a_copy_of_its_own(const fs::path& file, Runner& runner) {
  const fs::path copy = file.string() + ".pgo-driver";
  runner.require("copy", {{"cp", "-p", file, copy}});
  runner.require("copy", {{"mv", "-f", copy, file}});
}

}  // namespace

void replace_wrapper_run_paths(StagedTree& staged, const fs::path& prefix, const Workspace& workspace) {
  const Paths all = files_below(staged.root);
  for (const auto& file : staged.files()) {
    const ElfFacts facts = read_elf(file).value_or(ElfFacts{});
    const std::string old = facts.run_path.value_or("");
    if (!contains(old, run_path_mark)) continue;
    // Hard links share one run path, and a way from $ORIGIN that suits one could lead another out of the prefix.
    if (has_a_hard_link_elsewhere(file, all)) make_a_copy_of_its_own(file, workspace.runner);
    Strings entries;
    for (const auto& needed : facts.needed) {
      const auto library = std::ranges::find(all, fs::path(needed), &fs::path::filename);
      if (library != all.end())
        add_once(entries, ("$ORIGIN" / library->parent_path().lexically_relative(file.parent_path())).string());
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
