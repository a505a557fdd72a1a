#include "driver/engine/rehearser.hpp"

#include "driver/engine/pipeline.hpp"
#include "driver/engine/rehearsal.hpp"
#include "driver/util/machine.hpp"

namespace pgo {
namespace {

// Keeps the display alive during a rehearsal, without showing its stages as if they were the recipe's.
class TickOnly : public RunObserver {
 public:
  explicit TickOnly(Progress& outer) : outer_(outer) {}
  void tick() override { outer_.tick(); }

 private:
  Progress& outer_;
};

}  // namespace

std::string Rehearser::group_of(const Stage& stage) const {
  const Resources& wanted = stage.resources();
  return session_.toolchains().key_of(stage) +
         (session_.options().slurm ? fmt::format("\n{}\n{}", wanted.partition, wanted.constraint) : "");
}

void Rehearser::rehearse_for(const Stage& stage) {
  const std::string group = group_of(stage);
  if (session_.options().is_rehearsal || stage.tools().empty() || !done_.insert(group).second) return;
  Toolchains& toolchains = session_.toolchains();
  const Toolchain& toolchain = *toolchains.of(stage, session_.records());
  const Strings parts = toolchains.parts_for(toolchains.key_of(stage));
  throw_if_error(toolchain.missing(parts));

  Rehearsal rehearsal;
  for (const Stage* member : session_.graph().stages()) {
    if (group_of(*member) != group) continue;
    // A training needs its build, even if that is made on another kind of node.
    const Stage* build = member->upstream();
    if (session_.options().slurm && build != nullptr && build->offers().instrumented && !rehearsal.find(build))
      build->rehearse(rehearsal);
    member->rehearse(rehearsal);
  }
  std::string identity = rehearsal.stages().dump() + host_name();
  for (const auto& part : parts) identity += toolchain.identity(part, session_.hashes());
  for (const char* program : {"cmake", "ninja"}) identity += session_.hashes().of(find_program(program).value_or(""));
  for (const auto& definition : rehearsal.stages().items()) {
    for (const auto& value : definition.items()) {
      if (value.text().starts_with('/')) identity += session_.hashes().of(value.text());
    }
  }
  const fs::path passed = directory_ / (hash_text(identity).substr(0, 16) + ".passed");
  if (is_file(passed)) return;

  const Stopwatch clock;
  progress_.activity(fmt::format("rehearsing with LLVM {}", toolchain.version()));
  throw_if_error(toolchain.mismatched(parts));
  if (rehearsal.stages().keys().empty()) return;
  const fs::path directory = fresh_directory(directory_ / stage.name());
  Recipe recipe(rehearsal.prepare(directory / "source"), {});
  Session session(
      recipe, session_.kinds(),
      {.work_dir = directory / "work", .llvm = toolchain.bin(), .jobs = session_.options().jobs, .is_rehearsal = true});
  TickOnly quiet(progress_);
  Pipeline nested(session, quiet);
  nested.run();
  throw_if_error(as_rehearsal_failure(nested.result().findings, toolchain));
  remove_tree(directory);
  write_file(passed, "");
  progress_.note(fmt::format("rehearsal passed with LLVM {} in {} ({})", toolchain.version(), toolchain.root().string(),
                             format_seconds(clock.seconds())));
}

}  // namespace pgo
