#include "driver/engine/toolchains.hpp"

namespace pgo {

std::string Toolchains::key_of(const Stage& stage) const { return graph_.toolchain_of(stage).key(); }

Strings Toolchains::parts_for(const std::string& key) const {
  Strings parts;
  for (const Stage* stage : graph_.stages()) {
    if (key_of(*stage) != key) continue;
    for (const auto& part : stage->tools()) add_once(parts, part);
  }
  return parts;
}

const Toolchain* Toolchains::of(const Stage& stage, const Records& records) {
  const std::string key = key_of(stage);
  if (const auto known = found_.find(key); known != found_.end()) return &known->second;

  const ToolchainWish& wish = graph_.toolchain_of(stage);
  const Strings parts = parts_for(key);
  if (!wish.built_by) {
    const Findings problems = findings_of([&] { found_.emplace(key, Toolchain::choose(wish.installed, parts)); });
    if (!parts.empty()) throw_if_error(problems);
    return problems.empty() ? &found_.at(key) : nullptr;
  }
  const auto record = records.find(wish.built_by->stage);
  if (record == records.end()) return nullptr;
  const fs::path directory = record->second.build.value_or(Build{}).directory;
  const auto toolchain = Toolchain::at(directory);
  if (!toolchain) {
    throw Failure(wish.built_by->where.complaint(
        fmt::format("the stage \"{}\" left no clang that runs in {}/bin", wish.built_by->stage, directory.string()),
        "Add clang to that stage's targets.", codes::missing_tool));
  }
  return &found_.emplace(key, *toolchain).first->second;
}

}  // namespace pgo
