#include "driver/engine/record.hpp"

namespace pgo {
namespace {

constexpr int record_version = 1;

bool is_compiled(const fs::path& file) {
  return file.extension() == ".so" || contains(file.filename().string(), ".so.") || is_compiled_program(file);
}

}  // namespace

std::string Record::digest() const {
  if (!outputs.tree) return hash_text(Json(file_hashes).dump());
  // A new prefix alone is no reason to train again. The stage that installs declares it.
  Tree tree = *outputs.tree;
  tree.origin.install_prefix.clear();
  return hash_text(as_json(tree).dump());
}

std::string Record::digest_of_code() const {
  if (!outputs.tree) return digest();
  std::map<std::string, std::string> code = file_hashes;
  std::erase_if(code, [&](const auto& each) {
    const fs::path file = each.first;
    return !is_compiled(file) && std::ranges::count(outputs.tree->binaries, file, &Binary::file) == 0;
  });
  Tree tree = *outputs.tree;
  tree.digest = Json(code).dump() + std::exchange(tree.origin, {}).outline;
  return hash_text(as_json(tree).dump());
}

Json Record::to_json() const {
  Json json = Json::object({{"version", record_version}});
  json.set_all(outputs.to_json());
  json.set_all(Json::object({{"files", file_hashes},
                             {"findings", pgo::to_json(outputs.findings)},
                             {"seconds", seconds},
                             {"peak_bytes", peak_bytes},
                             {"fingerprint", key.to_json()},
                             {"reads", outputs.reads.to_json()},
                             {"written", written},
                             {"rewritten", rewritten},
                             {"commands", commands}}));
  return json;
}

Record Record::from_json(const Json& json) {
  Record record{.outputs = Outputs::from_json(json),
                .key = CacheKey::from_json(json["fingerprint"]),
                .file_hashes = json["files"].text_members(),
                .written = json["written"].texts(),
                .rewritten = json["rewritten"].text_members(),
                .commands = json["commands"].texts(),
                .seconds = json["seconds"].number(),
                .peak_bytes = json["peak_bytes"].count()};
  record.outputs.findings = findings_from_json(json["findings"]);
  record.outputs.reads = Observations::from_json(json["reads"]);
  return record;
}

void Record::save(const fs::path& file) const { write_file(file, to_json().dump(1) + "\n"); }

std::optional<Record> Record::load(const fs::path& file) {
  const Json json = load_json(file);
  if (json["version"].integer() != record_version) return std::nullopt;
  try {
    return from_json(json);
  } catch (const JsonError&) {
    return std::nullopt;
  }
}

}  // namespace pgo
