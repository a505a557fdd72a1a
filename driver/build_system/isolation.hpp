// Runs a project's own commands so that they change none of the user's files.
#pragma once

#include "driver/build_system/build_spec.hpp"
#include "driver/model/outputs.hpp"
#include "driver/tools/workspace.hpp"

namespace pgo {

// Calls `work` under confinement. If the build system or the project writes among the sources, `work` gets a spec whose
// source is a copy. It may therefore be called twice. Returns what was kept from the user's files.
Findings run_isolated(const BuildSpec& spec, const Workspace& workspace,
                      const std::function<void(const BuildSpec&)>& work);

// Why the copy of the source that a tree was built from is no longer the user's, if it has one.
std::optional<PendingWork> changed_source_of(const Tree& tree);

// stray-write, about the files that commands tried to write outside `expected`. Caches and temporary files do not
// count.
Findings report_stray_writes(const Confinement& confinement, const Paths& expected, Severity severity,
                             const char* what);

// A build in a copy may count on what it has made there only while this file exists.
inline fs::path state_of_finished_build(const fs::path& stage) { return stage / "state.json"; }

// Work that leaves this file, and fails, is done again in a copy of the source.
inline fs::path request_for_a_copy(const fs::path& stage) { return stage / "needs-a-copy"; }

// By the name that a stage's copy of the source has in its place: each compiler that a script names by its path.
inline fs::path redirections_file(const fs::path& stage) { return stage / "redirections.json"; }

}  // namespace pgo
