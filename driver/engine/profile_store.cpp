#include "driver/engine/profile_store.hpp"

#include "driver/tools/runner.hpp"
#include "driver/util/archive.hpp"
#include "driver/util/machine.hpp"

namespace pgo {
namespace {

constexpr int entry_version = 1;
constexpr auto longest_disuse = std::chrono::days(60);
// The directory that an entry's record names for its files.
constexpr const char* entry_root = "/entry";

std::optional<StoredProfile> read_entry(const fs::path& directory) {
  const Json envelope = load_json(directory / "entry.json");
  const std::string& text = envelope["content"].text();
  if (envelope["version"].integer() != entry_version || hash_text(text) != envelope["sha256"].text())
    return std::nullopt;
  const Json content = parse_json(text).value;
  const Record record = Record::from_json(content["record"]);
  if (!record.outputs.profile) return std::nullopt;
  for (const auto& file : record.outputs.profile->all_files()) {
    const auto hash = record.file_hashes.find(file);
    if (hash == record.file_hashes.end() || FileHashes().of(directory / file.filename()) != hash->second)
      return std::nullopt;
  }
  StoredProfile stored = StoredProfile::of(record);
  stored.profile = stored.profile.moved_to(directory);
  stored.profile.parent = content["parent"].text();
  stored.input_files = content["input_files"].text();
  return stored;
}

void remove_disused(const fs::path& directory) {
  std::error_code gone;  // another run may be removing the same files
  for (const auto& file : glob_files(directory, "*.tar.gz")) {
    const auto used = fs::last_write_time(file, gone);
    if (!gone && used < fs::file_time_type::clock::now() - longest_disuse) fs::remove(file, gone);
  }
}

}  // namespace

StoredProfile StoredProfile::of(const Record& record) {
  const Outputs& outputs = record.outputs;
  if (!outputs.profile) throw std::logic_error("a stage without a profile cannot be stored");
  return {*outputs.profile, outputs.statistics, outputs.findings, record.seconds, record.peak_bytes};
}

Record StoredProfile::to_record(const fs::path& directory) const {
  Record record{.outputs = {.profile = profile.moved_to(directory), .statistics = statistics, .findings = findings},
                .seconds = seconds,
                .peak_bytes = peak_bytes};
  for (const auto& file : profile.all_files()) record.file_hashes[directory / file.filename()] = hash_file(file);
  return record;
}

void ProfileStore::put(const std::string& key, const StoredProfile& stored) const {
  const TemporaryDirectory scratch;
  const Record record = stored.to_record(entry_root);
  for (const auto& file : stored.profile.all_files())
    fs::copy_file(file, scratch.path() / file.filename(), fs::copy_options::skip_existing);
  const std::string content =
      Json::object(
          {{"parent", stored.profile.parent}, {"input_files", stored.input_files}, {"record", record.to_json()}})
          .dump();
  write_file(scratch.path() / "entry.json",
             Json::object({{"version", entry_version}, {"sha256", hash_text(content)}, {"content", content}}).dump(1));
  write_archive(entry(key), scratch.path(), "entry");
  remove_disused(directory_);
}

std::optional<StoredProfile> ProfileStore::get(const std::string& key, const fs::path& directory) const {
  if (!is_file(entry(key))) return std::nullopt;
  std::optional<StoredProfile> found;
  // Only a damaged entry is a miss. A full disk, say, is an error.
  try {
    unpack_archive(entry(key), fresh_directory(directory), {8 * gibibyte, 10'000});
    found = read_entry(directory / "entry");
  } catch (const ArchiveError&) {
    if (const auto full = full_disk(directory)) throw Failure(*full);
    return std::nullopt;
  } catch (const JsonError&) {
    return std::nullopt;
  }
  std::error_code read_only;
  if (found) fs::last_write_time(entry(key), fs::file_time_type::clock::now(), read_only);
  return found;
}

}  // namespace pgo
