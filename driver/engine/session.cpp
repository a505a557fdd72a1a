#include "driver/engine/session.hpp"

#include <algorithm>

#include "driver/tools/cmake.hpp"
#include "driver/tools/slurm.hpp"
#include "driver/util/machine.hpp"

namespace pgo {

namespace {

Recipe& with_checkouts_in(const WorkDir& work, Recipe& recipe) {
  recipe.keep_checkouts_in(work.shared() / "sources");
  return recipe;
}

}  // namespace

Findings in_stage(Findings findings, const std::string& stage) {
  for (auto& finding : findings) {
    if (finding.stage.empty()) finding.stage = stage;
  }
  return findings;
}

Session::Session(Recipe& recipe, const StageKinds& kinds, Options options)
    : recipe_(recipe),
      kinds_(kinds),
      options_(std::move(options)),
      work_(options_.work_dir.empty() ? WorkDir::default_parent() / recipe.name() : options_.work_dir),
      graph_(with_checkouts_in(work_, recipe), kinds, options_.llvm),
      toolchains_(graph_),
      hashes_(load_json(work_.hashes())) {
  const auto check_name = [&](const char* option, const std::string& name) {
    if (graph_.find(name) != nullptr) return;
    fail(codes::invalid_usage, fmt::format("{} {}: the recipe has no such stage", option, name),
         suggest(name, graph_.names()));
  };
  if (!options_.until.empty()) check_name("--until", options_.until);
  for (const auto& name : options_.redo) check_name("--redo", name);
  for (Stage* stage : graph_.stages()) {
    selected_.push_back(stage);
    if (stage->name() == options_.until) break;
  }
  for (const auto& [name, param] : recipe.params()) params_["PGO_PARAM_" + name] = recipe.param_text(name);
}

std::set<fs::path> Session::sources() const {
  std::set<fs::path> all;
  for (const Stage* stage : graph_.stages()) all.insert(stage->source());
  all.erase(fs::path());
  return all;
}

Context Session::context_for(const Stage& stage, Runner& runner, const Toolchain* toolchain) {
  return {recipe_,   work_,
          records_,  hashes_,
          runner,    work_.stage(stage.name()),
          toolchain, graph_.project_source(),
          params_,   options_.front_end_cache};
}

Freshness Session::freshness(const Stage& stage, const Context& context) {
  Freshness result;
  Fingerprint& fingerprint = result.fingerprint;
  fingerprint.add("the stage's kind", stage.kind());
  // Results hold absolute paths, so a work directory that was moved or copied starts afresh.
  fingerprint.add("the work directory", work_.root().string());
  for (const auto& part : stage.tools()) fingerprint.add("the toolchain", context.toolchain->identity(part, hashes_));
  std::set<std::string> inputs;
  for (const auto& reference : graph_.references(stage)) {
    if (reference.wants != Reference::Wants::order) inputs.insert(reference.stage);
  }
  for (const auto& name : inputs) fingerprint.add("the result of " + name, records_.at(name).outputs_digest());
  stage.fingerprint(context, fingerprint);

  result.earlier = Record::load(work_.record(stage.name()));
  if (!result.earlier) {
    result.reason = is_folder(context.directory) ? "it did not finish last time" : "first run";
    return result;
  }
  for (const auto& [file, hash] : result.earlier->file_hashes) {
    if (hashes_.of(file) != hash) result.damaged.emplace_back(file);
  }
  result.reason = fingerprint.change_since(result.earlier->fingerprint);
  if (has(options_.redo, stage.name())) result.reason = "--redo";
  if (!result.reason && !result.damaged.empty()) {
    result.reason = fmt::format("{} was changed or removed", result.damaged[0].filename().string());
  }
  result.inputs_unchanged = !result.reason;
  if (!result.reason) result.reason = stage.outdated(context);
  return result;
}

Resources Session::estimate() const {
  Resources total;
  for (const Stage* stage : selected_) {
    if (is_file(work_.record(stage->name()))) continue;
    total.disk += stage->resources().disk;
    total.memory = std::max(total.memory, stage->resources().memory);
  }
  return total;
}

Findings Session::check_resources() const {
  const Resources needed = estimate();
  Findings findings;
  if (const uint64_t available = free_disk(work_.root()); needed.disk > available) {
    findings.push_back(warning(codes::low_resources,
                               fmt::format("the recipe expects to fill {} of disk, and {} is free",
                                           format_bytes(needed.disk), format_bytes(available)),
                               "Free some space, or put --work-dir on a larger disk."));
  }
  for (const Stage* stage : selected_) {
    if (options_.slurm || needed.memory <= usable_memory() || stage->resources().memory != needed.memory) continue;
    append(findings, in_stage({warning(codes::low_resources,
                                       fmt::format("the stage expects to use {} of memory, and this machine has {}",
                                                   format_bytes(needed.memory), format_bytes(usable_memory())),
                                       "Use a larger machine, or stop before this stage with --until.")},
                              stage->name()));
  }
  return findings;
}

Findings Session::preflight() {
  Findings findings = graph_.warnings();
  std::set<std::string> seen;
  for (const Stage* stage : selected_) {
    for (const auto& finding : in_stage(stage->preflight(recipe_), stage->name())) {
      if (seen.insert(finding.message).second) findings.push_back(finding);
    }
    if (stage->offers().writes_anywhere) break;
  }
  for (const Stage* stage : selected_) {
    if (!options_.slurm && !is_file(work_.record(stage->name())))
      append(findings, in_stage(stage->check_machine(), stage->name()));
  }
  if (options_.slurm) append(findings, slurm::check_installation());
  const auto refuse_directory = [&](const char* option, const fs::path& directory, const char* problem) {
    findings.push_back(error(codes::invalid_usage,
                             fmt::format("{} {}: this cannot be {}", option, directory.string(), problem),
                             "Name a directory of your own."));
  };
  if (const fs::path& store = options_.profile_store; !store.empty() && !is_folder(store) && !can_write_in(store))
    refuse_directory("--reuse-profiles", store, "made a directory");
  if (const fs::path& cache = options_.front_end_cache; !cache.empty() && !can_write_in(cache))
    refuse_directory("--front-end-cache", cache, "written to as a directory");
  std::set<std::string> checked;
  for (const Stage* stage : selected_) {
    const std::string key = toolchains_.key_of(*stage);
    if (stage->tools().empty() || toolchains_.is_built(*stage) || !checked.insert(key).second) continue;
    if (checked.size() == 1) append(findings, cmake::check_installation());
    append(findings,
           findings_of([&] { throw_if_error(toolchains_.of(*stage, records_)->missing(toolchains_.parts_for(key))); }));
  }
  append(findings, check_resources());
  return findings;
}

}  // namespace pgo
