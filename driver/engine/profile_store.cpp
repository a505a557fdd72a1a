#include "driver/engine/profile_store.hpp"

#include "driver/util/archive.hpp"
#include "driver/util/hash.hpp"
#include "driver/util/machine.hpp"

namespace pgo {
namespace {

constexpr int entry_version = 1;
constexpr auto longest_disuse = std::chrono::days(60);

std::string in_json(const fs::path& directory) {
  const std::string quoted = Json(directory).dump();
  return quoted.substr(0, quoted.size() - 1) + "/";
}

}  // namespace

Record relocated(const Record& record, const fs::path& directory) {
  return Record::from_json(
      parse_json(replace_all(record.to_json().dump(), in_json(record.profile.parent_path()), in_json(directory)))
          .value);
}

void ProfileStore::put(const std::string& key, const StoredProfile& profile) const {
  const TemporaryDirectory scratch;
  Record record = profile.record;
  for (const auto& [file, hash] : record.file_hashes) fs::copy_file(file, scratch.path() / fs::path(file).filename());
  record.commands.clear();
  record.fingerprint = {};
  const Json content = Json::object({{"parent", profile.parent}, {"record", relocated(record, "/entry").to_json()}});
  write_file(
      scratch.path() / "entry.json",
      Json::object({{"version", entry_version}, {"sha256", hash_text(content.dump())}, {"content", content.dump()}})
          .dump(1));
  write_archive(entry(key), scratch.path(), "entry");

  std::error_code gone;  // another run may be at the same work
  for (const auto& file : glob_files(directory_, "*.tar.gz")) {
    const auto used = fs::last_write_time(file, gone);
    if (!gone && used < fs::file_time_type::clock::now() - longest_disuse) fs::remove(file, gone);
  }
}

std::optional<StoredProfile> ProfileStore::get(const std::string& key, const fs::path& directory) const {
  if (!is_file(entry(key))) return std::nullopt;
  std::optional<StoredProfile> found;
  findings_of([&] {
    unpack_archive(entry(key), fresh_directory(directory), {8 * gibibyte, 10'000});
    const Json envelope = load_json(directory / "entry/entry.json");
    const std::string& text = envelope["content"].text();
    if (envelope["version"].integer() != entry_version || hash_text(text) != envelope["sha256"].text()) return;
    const Json content = parse_json(text).value;
    const Record record = relocated(Record::from_json(content["record"]), directory / "entry");
    for (const auto& [file, hash] : record.file_hashes) {
      if (!is_within(fs::path(file).lexically_normal(), directory) || hash_file(file) != hash) return;
    }
    if (record.file_hashes.contains(record.profile)) found = {record, content["parent"].text()};
  });
  std::error_code read_only;
  if (found) fs::last_write_time(entry(key), fs::file_time_type::clock::now(), read_only);
  return found;
}

}  // namespace pgo
