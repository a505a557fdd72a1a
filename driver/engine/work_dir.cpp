#include "driver/engine/work_dir.hpp"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "driver/tools/prefix.hpp"
#include "driver/util/clock.hpp"
#include "driver/util/machine.hpp"
#include "driver/util/process.hpp"

namespace pgo {
namespace {

constexpr const char* lock_name = ".lock";
constexpr int work_dir_version = 1;

std::string describe_holder(const Json& holder) {
  if (holder.is_null()) return "another run";
  return fmt::format("process {} on {}, since {} ({})", holder["pid"].integer(), holder["host"].text(),
                     holder["since"].text(), holder["command"].text());
}

bool is_alive(const Json& holder) {
  if (holder.is_null()) return false;
  if (holder["host"].text() != host_name()) return true;
  const fs::path status = fmt::format("/proc/{}/stat", holder["pid"].integer());
  return is_file(status) && !contains(read_tail(status, 4096), ") Z ");
}

}  // namespace

void WorkDir::check_usable() const {
  // CMake reads ; as a separator and \ as a slash; the profile runtime has no way to escape %; linkers split at :.
  if (const size_t bad = root_.string().find_first_of(";%\\\"\n$#:"); bad != std::string::npos) {
    fail(codes::invalid_usage,
         fmt::format("the work directory {} has a '{}' in its path, which the build tools cannot handle",
                     root_.string(), root_.string()[bad]),
         "Choose another with --work-dir.");
  }
  if (is_work_directory(root_)) {
    if (load_json(root_ / work_directory_marker)["version"].integer() <= work_dir_version) return;
    fail(codes::newer_format, fmt::format("a newer pgo-driver made {}", root_.string()),
         "Upgrade, or choose another --work-dir.");
  }
  const Paths entries = list_directory(root_);
  const bool only_ours = std::ranges::all_of(
      entries, [](const auto& entry) { return entry.filename().string().starts_with(work_directory_marker); });
  if (only_ours && (is_folder(root_) || !fs::exists(root_))) return;
  fail(codes::foreign_file, fmt::format("{} holds files that pgo-driver did not make", root_.string()),
       "Give --work-dir a new or empty directory.");
}

Descriptor WorkDir::claim() const {
  check_usable();
  if (!is_work_directory(root_)) {
    write_file(root_ / work_directory_marker, Json::object({{"version", work_dir_version}}).dump() + "\n");
    write_file(root_ / ".gitignore", "*\n");
  }
  const fs::path file = root_ / lock_name;
  Descriptor lock(file, O_RDWR | O_CREAT);
  // After a run is killed, its supervisors hold the lock for a moment, until its children are gone.
  for (const Stopwatch waited; flock(lock.get(), LOCK_EX | LOCK_NB) != 0;) {
    if (errno != EWOULDBLOCK) throw_errno("cannot lock", file);
    if (const Json holder = load_json(file); is_alive(holder) || waited.seconds() > 10) {
      fail(codes::work_dir_busy, fmt::format("{} is in use by {}", root_.string(), describe_holder(holder)),
           "Wait for that run, stop it, or choose another --work-dir.");
    }
    Process::wait({}, 0.05);
  }
  const std::string command = replace_all(read_file("/proc/self/cmdline"), {"\0", 1}, " ");
  const std::time_t now = std::time(nullptr);
  const std::string since = fmt::format("{:%F %T}", *std::localtime(&now));
  const std::string holder =
      Json::object({{"pid", getpid()}, {"host", host_name()}, {"since", since}, {"command", trim(command)}}).dump();
  // This may fail on a full disk, where `clean` must still get the lock.
  if (ftruncate(lock.get(), 0) == 0) std::ignore = write(lock.get(), holder.data(), holder.size());
  return lock;
}

std::optional<std::string> WorkDir::holder() const {
  const fs::path file = root_ / lock_name;
  if (!is_file(file) || flock(Descriptor(file, O_RDONLY).get(), LOCK_SH | LOCK_NB) == 0) return std::nullopt;
  return describe_holder(load_json(file));
}

void WorkDir::remove_reports() const {
  for (const auto& [format, file] : reports()) fs::remove(file);
}

Paths WorkDir::clean() const {
  const Descriptor lock = claim();
  for (const fs::path& own : {root_ / "stages", shared(), result(), commands()}) remove_tree(own);
  remove_reports();
  clear_prefix(root_);
  Paths left;
  const Strings bookkeeping{work_directory_marker, lock_name, ".gitignore"};
  for (const auto& entry : list_directory(root_)) {
    std::error_code not_empty;
    if (fs::is_directory(fs::symlink_status(entry)) && clear_prefix(entry)) fs::remove(entry, not_empty);
    if (is_temporary_name(entry)) fs::remove(entry);
    if (fs::exists(fs::symlink_status(entry)) && !has(bookkeeping, entry.filename().string())) left.push_back(entry);
  }
  if (left.empty()) remove_tree(root_);
  return left;
}

}  // namespace pgo
