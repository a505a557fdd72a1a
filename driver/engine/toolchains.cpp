#include "driver/engine/toolchains.hpp"

namespace pgo {

Strings Toolchains::parts_for(const Stage& stage) const {
  const std::string key = key_of(stage);
  Strings parts;
  for (const Stage* sharer : graph_.stages()) {
    if (key_of(*sharer) != key || why_unequipped(*sharer)) continue;
    for (const auto& part : sharer->tools()) add_once(parts, part);
  }
  return parts;
}

std::optional<std::string> Toolchains::why_unequipped(const Stage& stage) const {
  if (!graph_.is_candidate(stage) || is_built(stage)) return std::nullopt;
  const ToolchainSpec& spec = graph_.toolchain_of(stage);
  if (spec.has_no_rival) return "not needed: the project's own compiler is the same";
  const Strings parts = stage.tools();
  const auto [known, is_new] = lacks_.try_emplace(spec.key() + join(parts, "\n"));
  if (!is_new || parts.empty()) return known->second;
  const Findings problems =
      findings_of([&] { throw_if_error(Toolchain::choose(spec.installed, parts).missing(parts)); });
  if (!problems.empty()) known->second = problems[0].message;
  return known->second;
}

const Toolchain* Toolchains::of(const Stage& stage, const Records& records) {
  const std::string key = key_of(stage);
  if (const auto known = found_.find(key); known != found_.end()) return &known->second;

  const ToolchainSpec& spec = graph_.toolchain_of(stage);
  const Strings parts = parts_for(stage);
  if (!spec.built_by) {
    const auto choose = [&] { found_.emplace(key, Toolchain::choose(spec.installed, parts)); };
    if (!parts.empty()) choose();
    return !parts.empty() || succeeds(choose) ? &found_.at(key) : nullptr;
  }
  const auto record = records.find(spec.built_by->stage);
  if (record == records.end()) return nullptr;
  const fs::path directory = require_figure(record->second.outputs.tree, "its binaries").directory;
  const auto toolchain = Toolchain::at(directory);
  if (!toolchain) {
    throw Failure(spec.built_by->where.complaint(
        fmt::format("the stage \"{}\" left no clang that runs in {}/bin", spec.built_by->stage, directory.string()),
        "Add clang to that stage's targets.", codes::missing_tool));
  }
  return &found_.emplace(key, *toolchain).first->second;
}

}  // namespace pgo
