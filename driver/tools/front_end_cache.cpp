#include "driver/tools/front_end_cache.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

namespace pgo {

std::optional<std::string> FrontEndCache::find(const std::string& key) const {
  std::error_code missing;
  fs::last_write_time(bitcode(key), fs::file_time_type::clock::now(), missing);
  if (missing || !is_file(messages(key))) return std::nullopt;
  return read_file(messages(key));
}

bool FrontEndCache::add(const std::string& key, const fs::path& file, std::string_view text) const {
  if (!is_file(room())) return false;
  const Descriptor account(room(), O_RDWR);
  flock(account.get(), LOCK_EX);
  uint64_t left = 0;
  const uint64_t size = fs::file_size(file);
  if (pread(account.get(), &left, sizeof left, 0) != sizeof left || left < size) return false;
  left -= size;
  if (pwrite(account.get(), &left, sizeof left, 0) != sizeof left) return false;
  // The bitcode comes last, and makes the entry. Should a crash garble it, clang refuses it.
  fs::remove(messages(key));
  append_file(messages(key), text);
  fs::rename(file, bitcode(key));
  return true;
}

void FrontEndCache::make_room(uint64_t limit) const {
  // What this run has used, a later stage of it will want.
  static const auto start_of_run = fs::file_time_type::clock::now() - std::chrono::seconds(1);
  std::multimap<fs::file_time_type, fs::path> by_age;
  uint64_t total = 0;
  for (const auto& file : list_directory(directory_)) {
    if (file.extension() != ".bc") continue;
    by_age.emplace(fs::last_write_time(file), file);
    total += fs::file_size(file);
  }
  for (const auto& [used, file] : by_age) {
    if (total <= (used < start_of_run ? limit / 2 : limit)) break;
    total -= fs::file_size(file);
    fs::remove(file);
    fs::remove(messages(file.stem()));
  }
  const uint64_t left = limit - total;
  write_file(room(), {reinterpret_cast<const char*>(&left), sizeof left});
}

fs::path sharing_note_of(const fs::path& object) { return object.string() + ".sharing"; }

Json summarize_sharing(const Paths& objects) {
  Json summary = Json::object({{front_end_reused, 0}, {front_end_parsed, 0}, {"direct", Json::object()}});
  for (const auto& object : objects) {
    const std::string how = read_tail(sharing_note_of(object), 200);
    if (how.empty()) continue;
    Json& count =
        how == front_end_reused || how == front_end_parsed ? summary.member(how) : summary.member("direct").member(how);
    count = count.count() + 1;
  }
  return summary;
}

}  // namespace pgo
