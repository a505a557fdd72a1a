#include "driver/engine/result.hpp"

#include <array>
#include <cmath>

namespace pgo {
namespace {

double to_milliseconds(double seconds) { return std::round(seconds * 1000) / 1000; }

Json stage_json(const StageResult& stage) {
  const Record& record = stage.record;
  Json binaries = Json::object();

  Json hashes = Json::object();
  const auto add_hash = [&](const fs::path& file) {
    if (record.file_hashes.contains(file)) hashes.set(file, record.file_hashes.at(file));
  };
  for (const auto& binary : record.build.value_or(Build{}).binaries) {
    binaries.set(binary.target, binary.file);

    add_hash(binary.file);
  }
  for (const auto& file : record.details["profiles"].items()) add_hash(file.text());
  add_hash(record.metrics["archive"].text());
  return Json::object({{"name", stage.name},
                       {"kind", stage.kind},
                       {"status", to_string(stage.status)},
                       {"seconds", to_milliseconds(stage.seconds)},
                       {"binaries", binaries},
                       {"profile", record.profile.empty() ? Json() : Json(record.profile)},
                       {"metrics", record.metrics},
                       {"reason", stage.reason},
                       {"directory", record.build ? Json(record.build->directory) : Json()},
                       {"work_seconds", to_milliseconds(record.seconds)},
                       {"peak_bytes", record.peak_bytes},
                       {"started", to_milliseconds(stage.started)},
                       {"sizes", stage.sizes},
                       {"sha256", hashes},
                       {"flags", stage.flags},
                       {"details", record.details}});
}

StageResult stage_from_json(const Json& json) {
  StageResult stage{json["name"].text(), json["kind"].text(), Status::skipped, json["seconds"].number(),
                    json["reason"].text()};
  for (const Status status : {Status::ran, Status::cached, Status::failed}) {
    if (json["status"].text() == to_string(status)) stage.status = status;
  }
  Record& record = stage.record;
  if (json["directory"].is_string()) {
    Build build{json["directory"].text(), {}, {}};
    for (const auto& target : json["binaries"].keys())
      build.binaries.push_back({target, json["binaries"][target].text()});
    record.build = build;
  }
  stage.started = json["started"].number();
  stage.flags = json["flags"];
  stage.sizes = json["sizes"];
  for (const auto& file : json["sha256"].keys()) record.file_hashes[file] = json["sha256"][file].text();
  record.profile = json["profile"].text();
  record.metrics = json["metrics"];
  record.details = json["details"];
  record.seconds = json["work_seconds"].number();
  record.peak_bytes = json["peak_bytes"].count();
  return stage;
}

}  // namespace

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
                            {"toolchains", toolchains},
                            {"sources", sources}});
  if (!running.empty()) json.set("running", running);
  return json;
}

RunResult RunResult::from_json(const Json& json) {
  RunResult result{json["recipe"].text(), json["work_dir"].text()};
  for (const auto& stage : json["stages"].items()) result.stages.push_back(stage_from_json(stage));
  result.findings = findings_from_json(json["findings"]);
  result.running = json["running"].text();
  result.seconds = json["seconds"].number();
  result.toolchains = json["toolchains"];
  result.sources = json["sources"];
  return result;
}

}  // namespace pgo
