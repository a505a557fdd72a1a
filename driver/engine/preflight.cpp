#include "driver/engine/preflight.hpp"

#include <algorithm>

#include "driver/util/machine.hpp"

namespace pgo {
namespace {

Findings check_inputs(const Session& session) {
  Findings findings;
  for (const Stage* stage : session.selected()) {
    append(findings, in_stage(stage->check_inputs(session.recipe()), stage->name()));
    if (stage->traits().writes_anywhere) break;
  }
  return findings;
}

Findings check_directories(const Options& options) {
  Findings findings;
  const auto refuse = [&](const char* option, const fs::path& directory, const char* problem) {
    findings.push_back(error(codes::invalid_usage,
                             fmt::format("{} {}: this cannot be {}", option, directory.string(), problem),
                             "Name a directory of your own."));
  };
  if (const fs::path& store = options.profile_store; !store.empty() && !is_folder(store) && !can_write_in(store))
    refuse("--reuse-profiles", store, "made a directory");
  if (const fs::path& cache = options.front_end_cache; !cache.empty() && !can_write_in(cache))
    refuse("--front-end-cache", cache, "written to as a directory");
  return findings;
}

Findings check_toolchains(Session& session) {
  Findings findings;
  Toolchains& toolchains = session.toolchains();
  std::set<std::string> checked;
  for (const Stage* stage : session.selected()) {
    if (stage->tools().empty() || toolchains.is_built(*stage) || toolchains.why_unequipped(*stage)) continue;
    if (!checked.insert(toolchains.key_of(*stage)).second) continue;
    append(findings, findings_of([&] {
             throw_if_error(toolchains.of(*stage, session.records())->missing(toolchains.parts_for(*stage)));
           }));
  }
  return findings;
}

Findings check_disk(const Session& session) {
  const uint64_t needed = session.estimate().disk;
  const uint64_t available = free_disk(session.work().root());
  if (needed <= available) return {};
  return {warning(codes::low_resources,
                  fmt::format("the recipe expects to fill {} of disk, and {} is free", format_bytes(needed),
                              format_bytes(available)),
                  "The run will remove the objects of finished builds, which may be enough. Otherwise put --work-dir "
                  "on a larger disk.")};
}

}  // namespace

Findings preflight(Session& session, const Executor& executor) {
  Findings all = session.graph().warnings();
  for (const Findings& more : {check_inputs(session), executor.check(), check_directories(session.options()),
                               check_toolchains(session), check_disk(session)}) {
    // Stages of one project give the same findings, so each is kept once.
    for (const auto& finding : more) {
      if (std::ranges::count(all, finding.message, &Finding::message) == 0) all.push_back(finding);
    }
  }
  return all;
}

}  // namespace pgo
