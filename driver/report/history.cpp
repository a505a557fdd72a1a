#include "driver/report/history.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <ranges>

namespace pgo {
namespace {

constexpr int summary_version = 1;
constexpr size_t most_runs = 1000;

// A run's recipe, params and versions, as flat names and values.
using Conditions = std::map<std::string, std::string>;

void flatten(const Json& value, const std::string& path, Conditions& conditions) {
  for (const auto& key : value.keys())
    flatten(value[key], path.empty() ? key : fmt::format("{}.{}", path, key), conditions);
  if (!value.is_object() && !value.is_null()) conditions[path] = value.dump();
}

Conditions conditions_of(const RunResult& result, const Json& snapshot) {
  Conditions conditions{{"pgo-driver", PGO_DRIVER_VERSION}};
  flatten(snapshot["recipe"], "", conditions);
  for (const auto& [name, value] : snapshot["settings"].text_members()) {
    // A value from the environment may be a secret.
    const bool is_private = has(snapshot["from_environment"].texts(), name);
    conditions[name] = is_private ? "#" + hash_text(value).substr(0, 4) : value;
  }
  if (!result.toolchains.empty()) conditions[title_of(result.toolchains[0].compiler)] = result.toolchains[0].version;
  if (!result.sources.empty() && !result.sources[0].commit.empty())
    conditions["the revision"] = result.sources[0].commit.substr(0, 12);
  return conditions;
}

Strings changes_between(const Conditions& before, const Conditions& after, const RunResult& result) {
  Strings changes;
  Conditions all = after;
  all.insert(before.begin(), before.end());
  for (const auto& name : all | std::views::keys) {
    const auto value_in = [&](const Conditions& side) { return side.contains(name) ? side.at(name) : "unset"; };
    if (value_in(before) != value_in(after))
      changes.push_back(fmt::format("{}: {} -> {}", name, shorten(value_in(before), 80), shorten(value_in(after), 80)));
  }
  // Only the stages know which files changed. One that merely follows an earlier stage has nothing to add.
  std::map<std::string, Strings> stages_by_reason;
  for (const auto& stage : result.stages) {
    if (stage.status == Status::cached || stage.status == Status::skipped || stage.reason.empty()) continue;
    if (!stage.reason.starts_with("the result of ")) stages_by_reason[stage.reason].push_back(stage.name);
  }
  for (const auto& [reason, stages] : stages_by_reason)
    changes.push_back(fmt::format("{} ran: {}", join_some(stages), reason));
  return changes;
}

}  // namespace

void add_to_history(const fs::path& directory, const RunResult& result, const Json& snapshot) {
  const Paths files = glob_files(directory, "*.json");
  const uint64_t number = files.empty() ? 1 : parse_integer<uint64_t>(files.back().stem().string()).value_or(0) + 1;
  const Json last = files.empty() ? Json() : load_json(files.back());
  const Conditions conditions = conditions_of(result, snapshot);
  const std::time_t now = std::time(nullptr);
  const Strings changes =
      last.is_null() ? Strings{} : changes_between(last["conditions"].text_members(), conditions, result);
  const Json summary = Json::object({{"version", summary_version},
                                     {"number", number},
                                     {"ended", fmt::format("{:%F %R}", *std::localtime(&now))},
                                     {"conditions", conditions},
                                     {"changes", changes},
                                     {"result", result.to_json()}});
  write_file(directory / fmt::format("{:08}.json", number), summary.dump());
  if (files.size() >= most_runs) fs::remove(files.front());
}

std::vector<PastRun> read_history(const fs::path& directory, size_t count) {
  const Paths files = glob_files(directory, "*.json");
  std::vector<PastRun> runs;
  for (const auto& file : files | std::views::reverse | std::views::take(count)) {
    const Json json = load_json(file);
    if (json["version"].integer() > summary_version)
      fail(codes::newer_format, fmt::format("a newer pgo-driver wrote {}", file.string()), "Upgrade pgo-driver.");
    if (json["result"].is_object())
      runs.push_back({json["number"].count(), json["ended"].text(), RunResult::from_json(json["result"]),
                      json["changes"].texts()});
  }
  std::ranges::reverse(runs);
  return runs;
}

}  // namespace pgo
