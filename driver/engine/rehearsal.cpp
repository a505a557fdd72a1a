#include "driver/engine/rehearsal.hpp"

#include "driver/engine/pipeline.hpp"
#include "driver/util/machine.hpp"
#include "driver/util/resources.hpp"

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

Rehearsal collect_rehearsal(Session& session, const std::string& group) {
  const Graph& graph = session.graph();
  Rehearsal rehearsal;
  for (const Stage* member : graph.stages()) {
    if (rehearsal_group_of(session, *member) != group || graph.is_candidate(*member)) continue;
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

// The file whose presence says that this very rehearsal has passed.
fs::path marker_of(const Rehearsal& rehearsal, const Toolchain& toolchain, const Strings& parts,
                   const fs::path& directory, FileHashes& hashes) {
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
  return (elsewhere.empty() ? directory : fs::path(elsewhere)) / (hash_text(identity).substr(0, 16) + ".passed");
}

// Writes the probe's files under `directory`, and returns the recipe.
Document write_probe(const Rehearsal& rehearsal, const fs::path& directory, const Toolchain& toolchain) {
  for (const auto& [name, text] : embedded_files()) {
    if (name.starts_with("caches/probe/")) write_file(directory / fs::path(name).filename(), text);
  }
  Document document = load_document(directory / "recipe.json");
  document.root.set("stages", rehearsal.stages());
  document.root.set("toolchain", Rehearsal::literal(toolchain.request().gcc));
  document.default_name = "rehearsal";
  return document;
}

// A failure of the rehearsal means that this machine cannot run the recipe.
Findings as_rehearsal_failure(const Findings& findings, const Toolchain& toolchain) {
  Findings result;
  for (Finding finding : findings) {
    if (finding.severity != Severity::error) continue;
    if (finding.is(codes::disk_full) || finding.is(codes::system_error)) return {finding};
    finding.status = ExitStatus::unsupported;
    finding.message = fmt::format("rehearsing with a tiny program on {}: {}", toolchain.name(), finding.message);
    // The usual advice would point at the project, but here only the driver's own probe program was built.
    if (finding.is(codes::build_failed) || finding.is(codes::workload_failed) || finding.is(codes::empty_profile)) {
      finding.fix = "The toolchain or a flag in the recipe is at fault, not the project. Try another LLVM with --llvm.";
      finding.code = codes::rehearsal_failed.name;
    }
    if (finding.is(codes::tool_failed)) finding.code = codes::rehearsal_failed.name;
    result.push_back(std::move(finding));
  }
  return result;
}

}  // namespace

std::string Rehearsal::add(const std::string& original, const Json& definition) {
  const auto [entry, is_new] = by_definition_.try_emplace(definition.dump(), original);
  if (is_new) stages_.set(original, definition);
  return by_original_[original] = entry->second;
}

std::optional<std::string> Rehearsal::find(const std::string& original) const {
  const auto entry = by_original_.find(original);
  if (entry == by_original_.end()) return std::nullopt;
  return entry->second;
}

std::string rehearsal_group_of(Session& session, const Stage& stage) {
  const Resources& wanted = stage.resources();
  return session.toolchains().key_of(stage) +
         (session.options().slurm ? fmt::format("\n{}\n{}", wanted.partition, wanted.constraint) : "");
}

void rehearse_for(Session& session, const Stage& stage, const fs::path& rehearsals, Progress& progress) {
  const std::string group = rehearsal_group_of(session, stage);
  // A rehearsal stops a run early, and a candidate stops none.
  if (session.graph().is_candidate(stage)) return;
  if (session.options().is_rehearsal || stage.tools().empty() || !session.claim_rehearsal(group)) return;
  const Toolchain& toolchain = *session.toolchains().of(stage, session.records());
  const Strings parts = session.toolchains().parts_for(stage);
  throw_if_error(toolchain.missing(parts));

  const Rehearsal rehearsal = collect_rehearsal(session, group);
  const fs::path passed = marker_of(rehearsal, toolchain, parts, rehearsals, session.hashes());
  if (is_file(passed)) return;

  const Stopwatch clock;
  progress.activity(fmt::format("rehearsing with {}", toolchain.name()));
  throw_if_error(toolchain.mismatched(parts));
  if (rehearsal.stages().keys().empty()) return;
  const fs::path directory = fresh_directory(rehearsals / stage.name());
  Recipe recipe(write_probe(rehearsal, directory / "source", toolchain), {});
  Session probe(recipe, session.kinds(),
                {.work_dir = directory / "work",
                 .llvm = toolchain.request().llvm,
                 .jobs = session.options().jobs,
                 .is_rehearsal = true});
  TickOnly quiet(progress);
  const std::unique_ptr<Executor> executor = make_executor(probe, quiet);
  Pipeline nested(probe, *executor, quiet);
  nested.run();
  throw_if_error(as_rehearsal_failure(nested.result().findings, toolchain));
  remove_tree(directory);
  write_file(passed, "");
  progress.note(fmt::format("rehearsal passed with {} in {} ({})", toolchain.name(), toolchain.home().string(),
                            format_seconds(clock.seconds())));
}

}  // namespace pgo
