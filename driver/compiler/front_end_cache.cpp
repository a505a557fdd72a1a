#include "driver/compiler/front_end_cache.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "driver/util/hash.hpp"
#include "driver/util/machine.hpp"

namespace pgo {
namespace {

// Age is measured from the newest entry and not from now, so that a long break does not empty the cache.
constexpr auto longest_disuse = std::chrono::days(7);
// Stages that run in a fork inherit it.
const auto start_of_program = fs::file_time_type::clock::now();

// Entries need a checksum, since clang accepts some damaged bitcode.
std::string checksum(const fs::path& bitcode, std::string_view messages) {
  return hash_text(hash_file(bitcode).append(messages)) + "\n";
}

}  // namespace

std::optional<std::string> FrontEndCache::find(const std::string& key) const {
  try {
    const std::string stored = read_file(messages(key));
    std::string text = stored.substr(stored.find('\n') + 1);
    if (!stored.starts_with(checksum(bitcode(key), text))) return std::nullopt;
    std::error_code of_another_user;
    fs::last_write_time(bitcode(key), fs::file_time_type::clock::now(), of_another_user);
    return text;
  } catch (const std::system_error&) {
    return std::nullopt;
  }
}

bool FrontEndCache::add(const std::string& key, const fs::path& file, std::string_view text) const {
  try {
    if (!take_room(fs::file_size(file))) return false;
    fs::remove(messages(key));
    append_file(messages(key), checksum(file, text).append(text));
    std::error_code other_disk;
    fs::rename(file, bitcode(key), other_disk);
    if (other_disk) write_file(bitcode(key), read_file(file));
    fs::remove(file);
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

bool FrontEndCache::take_room(uint64_t size) const {
  const Descriptor account(room(), O_RDWR);
  flock(account.get(), LOCK_EX);
  uint64_t left = 0;
  if (pread(account.get(), &left, sizeof left, 0) != sizeof left || left < size) return false;
  left -= size;
  return pwrite(account.get(), &left, sizeof left, 0) == sizeof left;
}

void FrontEndCache::make_room(uint64_t limit) const {
  // Entries that this run has used are evicted last, since its later stages will need them.
  const auto start_of_run = start_of_program - std::chrono::seconds(1);
  std::multimap<fs::file_time_type, std::pair<fs::path, uint64_t>> by_age;
  uint64_t total = 0;
  for (const auto& file : list_directory(directory_)) {
    if (file.extension() != ".bc") continue;
    std::error_code gone;
    const auto used = fs::last_write_time(file, gone);
    const uint64_t size = gone ? 0 : fs::file_size(file, gone);
    if (gone) continue;
    by_age.emplace(used, std::pair{file, size});
    total += size;
  }
  for (const auto& [used, entry] : by_age) {
    const auto& [file, size] = entry;
    const bool disused = used < by_age.rbegin()->first - longest_disuse;
    if (!disused && total <= (used < start_of_run ? limit / 2 : limit)) break;
    total -= size;
    fs::remove(file);
    fs::remove(messages(file.stem()));
  }
  const uint64_t left = limit - total;
  write_file(room(), {reinterpret_cast<const char*>(&left), sizeof left});
}

void prepare_sharing(const fs::path& shared, const fs::path& lasting_cache, uint64_t limit, Environment& env) {
  const bool outlives_work = !lasting_cache.empty();
  const fs::path directory = outlives_work ? lasting_cache / "front-end-v1" : front_end_directory(shared);
  FrontEndCache(directory).make_room(std::min(limit, free_disk(directory) / 4));
  if (outlives_work)
    env[front_end_cache_variable] = directory;
  else if (environment_value(front_end_cache_variable))
    env[front_end_cache_variable] = std::nullopt;
}

Json sharing_statistics(const CompileCommands& commands) {
  Json summary = Json::object({{front_end_reused, 0}, {front_end_parsed, 0}, {"direct", Json::object()}});
  for (const auto& command : commands) {
    const std::string how = read_tail(sharing_note_of(command.object), 200);
    if (how.empty()) continue;
    Json& count =
        how == front_end_reused || how == front_end_parsed ? summary.member(how) : summary.member("direct").member(how);
    count = count.count() + 1;
  }
  return summary;
}

}  // namespace pgo
