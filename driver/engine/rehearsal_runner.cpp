#include "driver/engine/rehearsal_runner.hpp"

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

std::string rehearsal_group_of(Session& session, const Stage& stage) {
  const Resources& wanted = stage.resources();
  return session.toolchains().key_of(stage) +
         (session.options().slurm ? fmt::format("\n{}\n{}", wanted.partition, wanted.constraint) : "");
}

Rehearsal RehearsalRunner::collect(const std::string& group) const {
  const Graph& graph = session_.graph();
  Rehearsal rehearsal;
  for (const Stage* member : graph.stages()) {
    if (rehearsal_group_of(session_, *member) != group || graph.is_candidate(*member)) continue;
    // A stage needs a stand-in for the tree that it runs, even if that is made on another kind of node.
    for (const auto& name : member->subjects()) {
      const Stage& subject = graph.at(name);
      if (!rehearsal.find(name) && graph.toolchain_of(subject).is_same(graph.toolchain_of(*member)))
        subject.rehearse(rehearsal);
    }
    member->rehearse(rehearsal);
  }
  return rehearsal;
}

fs::path RehearsalRunner::marker_of(const Rehearsal& rehearsal, const Toolchain& toolchain,
                                    const Strings& parts) const {
  FileHashes& hashes = session_.hashes();
  std::string identity = rehearsal.stages().dump() + host_name();
  for (const auto& part : parts) identity += toolchain.identity(part, hashes);
  for (const auto& program : rehearsal.programs()) identity += hashes.of(find_program(program).value_or(""));
  for (const auto& definition : rehearsal.stages().items()) {
    for (const auto& value : definition.items()) {
      if (value.text().starts_with('/')) identity += hashes.of(value.text());
    }
  }
  const std::string elsewhere = environment_value("PGO_DRIVER_REHEARSALS").value_or("");
  // Several releases of the driver may share that directory, so the driver itself is part of the key.
  if (!elsewhere.empty()) identity += hashes.of(own_executable());
  return (elsewhere.empty() ? directory_ : fs::path(elsewhere)) / (hash_text(identity).substr(0, 16) + ".passed");
}

void RehearsalRunner::rehearse_for(const Stage& stage) {
  const std::string group = rehearsal_group_of(session_, stage);
  // A rehearsal stops a run early, and a candidate stops none.
  if (session_.graph().is_candidate(stage)) return;
  if (session_.options().is_rehearsal || stage.tools().empty() || !done_.insert(group).second) return;
  Toolchains& toolchains = session_.toolchains();
  const Toolchain& toolchain = *toolchains.of(stage, session_.records());
  const Strings parts = toolchains.parts_for(toolchains.key_of(stage));
  throw_if_error(toolchain.missing(parts));

  const Rehearsal rehearsal = collect(group);
  const fs::path passed = marker_of(rehearsal, toolchain, parts);
  if (is_file(passed)) return;

  const Stopwatch clock;
  progress_.activity(fmt::format("rehearsing with {}", toolchain.name()));
  throw_if_error(toolchain.mismatched(parts));
  if (rehearsal.stages().keys().empty()) return;
  const fs::path directory = fresh_directory(directory_ / stage.name());
  Recipe recipe(rehearsal.prepare(directory / "source", toolchain), {});
  Session session(recipe, session_.kinds(),
                  {.work_dir = directory / "work",
                   .llvm = toolchain.request().llvm,
                   .jobs = session_.options().jobs,
                   .is_rehearsal = true});
  TickOnly quiet(progress_);
  const std::unique_ptr<Executor> executor = make_executor(session, quiet);
  Pipeline nested(session, *executor, quiet);
  nested.run();
  throw_if_error(as_rehearsal_failure(nested.result().findings, toolchain));
  remove_tree(directory);
  write_file(passed, "");
  progress_.note(fmt::format("rehearsal passed with {} in {} ({})", toolchain.name(), toolchain.home().string(),
                             format_seconds(clock.seconds())));
}

}  // namespace pgo
