#include "driver/engine/record.hpp"

#include "driver/util/hash.hpp"

namespace pgo {
namespace {

constexpr int record_version = 1;

Json to_object(const std::map<std::string, std::string>& entries) {
  Json json = Json::object();
  for (const auto& [key, value] : entries) json.set(key, value);
  return json;
}

std::map<std::string, std::string> from_object(const Json& json) {
  std::map<std::string, std::string> entries;
  for (const auto& key : json.keys()) entries[key] = json[key].text();
  return entries;
}

}  // namespace

void Fingerprint::add(const std::string& label, std::string_view value) {
  std::string& part = parts_[label];
  part = hash_text(part.append(value)).substr(0, 32);
}

std::optional<std::string> Fingerprint::change_since(const Fingerprint& earlier) const {
  Strings changed;
  const auto note = [&](const std::string& label) {
    const fs::path here = fs::current_path();
    changed.push_back(
        label.starts_with('/') && is_within(label, here) ? fs::path(label).lexically_relative(here).string() : label);
  };
  for (const auto& [label, value] : parts_) {
    const auto before = earlier.parts_.find(label);
    if (before == earlier.parts_.end() || before->second != value) note(label);
  }
  for (const auto& [label, value] : earlier.parts_) {
    if (!parts_.contains(label)) note(label);
  }
  if (changed.empty()) return std::nullopt;
  return join_some(changed, 3) + " changed";
}

Json Fingerprint::to_json() const { return to_object(parts_); }

Fingerprint Fingerprint::from_json(const Json& json) {
  Fingerprint fingerprint;
  fingerprint.parts_ = from_object(json);
  return fingerprint;
}

Paths Record::files() const {
  Paths all = other_files;
  if (!profile.empty()) all.push_back(profile);
  for (const auto& binary : build.value_or(Build{}).binaries) all.push_back(binary.file);
  return all;
}

std::string Record::outputs_digest() const {
  return hash_text(to_object(file_hashes).dump() + (build ? build->to_json().dump() : ""));
}

Json Record::to_json() const {
  return Json::object({{"version", record_version},
                       {"build", build ? build->to_json() : Json()},
                       {"profile", profile},
                       {"files", to_object(file_hashes)},
                       {"metrics", metrics},
                       {"details", details},
                       {"findings", pgo::to_json(findings)},
                       {"seconds", seconds},
                       {"peak_bytes", peak_bytes},
                       {"fingerprint", fingerprint.to_json()},
                       {"commands", commands}});
}

void Record::save(const fs::path& file) const { write_file(file, to_json().dump(1) + "\n"); }

std::optional<Record> Record::load(const fs::path& file) {
  const Json json = load_json(file);
  if (json["version"].integer() != record_version) return std::nullopt;
  return from_json(json);
}

Record Record::from_json(const Json& json) {
  Record record;
  if (json["build"].is_object()) record.build = Build::from_json(json["build"]);
  record.profile = json["profile"].text();
  record.file_hashes = from_object(json["files"]);
  record.metrics = json["metrics"];
  record.details = json["details"];
  record.findings = findings_from_json(json["findings"]);
  record.seconds = json["seconds"].number();
  record.peak_bytes = json["peak_bytes"].count();
  record.fingerprint = Fingerprint::from_json(json["fingerprint"]);
  record.commands = json["commands"].texts();
  return record;
}

}  // namespace pgo
