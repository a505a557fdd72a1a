#include "driver/engine/result.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace pgo {
namespace {

double to_milliseconds(double seconds) { return std::round(seconds * 1000) / 1000; }

Json stage_json(const StageResult& stage) {
  const Json outputs = stage.outputs.to_json();
  Json binaries = Json::object();
  for (const auto& binary : outputs["build"]["binaries"].items()) binaries.set(binary["target"].text(), binary["file"]);
  return Json::object({{"name", stage.name},
                       {"kind", stage.kind},
                       {"status", to_string(stage.status)},
                       {"seconds", to_milliseconds(stage.seconds)},
                       {"binaries", binaries},
                       {"profile", outputs["profile"]},
                       {"metrics", outputs["metrics"]},
                       {"reason", stage.reason},
                       {"directory", outputs["build"]["directory"]},
                       {"work_seconds", to_milliseconds(stage.work_seconds)},
                       {"peak_bytes", stage.peak_bytes},
                       {"started", to_milliseconds(stage.started)},
                       {"sizes", stage.sizes},
                       {"sha256", stage.hashes},
                       {"flags", stage.flags},
                       {"details", outputs["details"]}});
}

StageResult stage_from_json(const Json& json) {
  StageResult stage{.name = json["name"].text(),
                    .kind = json["kind"].text(),
                    .seconds = json["seconds"].number(),
                    .reason = json["reason"].text(),
                    .started = json["started"].number(),
                    .flags = json["flags"],
                    .outputs = Outputs::from_json(json),
                    .work_seconds = json["work_seconds"].number(),
                    .peak_bytes = json["peak_bytes"].count(),
                    .hashes = json["sha256"].text_members()};
  for (const Status status : {Status::ran, Status::cached, Status::failed}) {
    if (json["status"].text() == to_string(status)) stage.status = status;
  }
  for (const auto& target : json["sizes"].keys()) stage.sizes[target] = json["sizes"][target].count();
  if (json["directory"].is_string()) {
    Tree& tree = stage.outputs.tree.emplace(Tree{json["directory"].text(), {}, {}});
    for (const auto& [target, file] : json["binaries"].text_members()) tree.binaries.push_back({target, file});
  }
  return stage;
}

}  // namespace

void StageResult::take(const Record& record) {
  outputs = record.outputs;
  outputs.reads = {};
  commands = record.commands;
  work_seconds = record.seconds;
  peak_bytes = record.peak_bytes;
  const auto add_hash = [&](const fs::path& file) {
    if (const auto hash = record.file_hashes.find(file); hash != record.file_hashes.end()) hashes.insert(*hash);
  };
  hashes.clear();
  if (outputs.tree) {
    for (const auto& binary : outputs.tree->binaries) add_hash(binary.file);
    for (const auto& binary : outputs.tree->optimized()) sizes[binary.target] = fs::file_size(binary.file);
  }
  if (outputs.profile) {
    for (const auto& [target, file] : outputs.profile->files) add_hash(file);
  }
  if (outputs.installation) add_hash(outputs.installation->archive);
}

void RunResult::add_toolchain(const Toolchain& toolchain) {
  const UsedToolchain used{toolchain.version(), toolchain.location(), toolchain.compiler()};
  if (std::ranges::count(toolchains, used) == 0) toolchains.push_back(used);
}

std::string_view to_string(Status status) {
  constexpr std::array names{"ran", "cached", "failed", "skipped"};
  return names.at(static_cast<size_t>(status));
}

std::string_view to_string(PlannedStage::Action action) {
  constexpr std::array names{"run", "maybe", "cached", "skip"};
  return names.at(static_cast<size_t>(action));
}

Json RunResult::to_json() const {
  Json list = Json::array();
  for (const auto& stage : stages) list.push(stage_json(stage));
  Json json = Json::object({{"version", result_version},
                            {"recipe", recipe},
                            {"ok", ok()},
                            {"stages", list},
                            {"findings", pgo::to_json(findings)},
                            {"work_dir", work_dir.empty() ? Json() : Json(work_dir)},
                            {"seconds", to_milliseconds(seconds)},
                            {"toolchains", Json::array()},
                            {"sources", Json::array()}});
  for (const auto& [version, directory, compiler] : toolchains)
    json.member("toolchains")
        .push(Json::object({{"version", version}, {"directory", directory}, {"compiler", to_string(compiler)}}));
  for (const auto& source : sources) json.member("sources").push(source.to_json());
  if (!running.empty()) json.set("running", running);
  return json;
}

RunResult RunResult::from_json(const Json& json) {
  RunResult result{json["recipe"].text(), json["work_dir"].text()};
  for (const auto& stage : json["stages"].items()) result.stages.push_back(stage_from_json(stage));
  result.findings = findings_from_json(json["findings"]);
  result.running = json["running"].text();
  result.seconds = json["seconds"].number();
  for (const auto& each : json["toolchains"].items())
    result.toolchains.push_back(
        {each["version"].text(), each["directory"].text(), compiler_named(each["compiler"].text())});
  for (const auto& each : json["sources"].items()) result.sources.push_back(git::Revision::from_json(each));
  return result;
}

}  // namespace pgo
