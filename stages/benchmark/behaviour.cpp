#include "stages/benchmark/behaviour.hpp"

#include <sys/resource.h>

#include <algorithm>

#include "driver/util/machine.hpp"

namespace pgo {
namespace {

bool is_inherited(const fs::path& target) {
  return std::ranges::any_of(proc_entries("/proc/self/fd"), [&](const fs::path& descriptor) {
    std::error_code closed;
    return fs::read_symlink(descriptor, closed) == target;
  });
}

// mkstemp makes such files, and gives each run a name of its own. Under a strict umask, any file looks like one.
bool is_private_temporary(const fs::path& file) {
  std::error_code gone;
  return fs::equivalent(file.parent_path(), fs::temp_directory_path(), gone) &&
         fs::status(file, gone).permissions() == (fs::perms::owner_read | fs::perms::owner_write) &&
         !trim(between(read_proc_file("/proc/self/status"), "Umask:", "\n")).ends_with("77");
}

uint64_t own_peak_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<uint64_t>(usage.ru_maxrss) * 1024;
}

}  // namespace

void BehaviourWatch::job_running(const Job& /*job*/, const std::vector<Process*>& processes) {
  size_t alive = 0;
  size_t running = 0;
  for (const Process* command : processes) {
    // Before it has started, its process is still a copy of the driver.
    if (command->pid() == 0) continue;
    for (const pid_t pid : command->remaining_ids()) {
      const fs::path process = fmt::format("/proc/{}", pid);
      const auto kib = parse_integer<uint64_t>(trim(between(read_proc_file(process / "status"), "VmHWM:", "kB")));
      if (!kib) continue;
      ++alive;
      peak_bytes_ = std::max(peak_bytes_, *kib * 1024);
      for (const auto& thread : proc_entries(process / "task"))
        running += contains(read_proc_file(thread / "stat"), ") R ") ? 1 : 0;
      if (shared_.empty()) look_at_descriptors(process);
    }
  }
  if (alive == 0) return;
  seconds_seen_ += tick_seconds();
  seconds_idle_ += running == 0 ? tick_seconds() : 0;
  thread_seconds_ += static_cast<double>(running) * tick_seconds();
}

void BehaviourWatch::look_at_descriptors(const fs::path& process) {
  for (const auto& descriptor : proc_entries(process / "fd")) {
    std::error_code closed;
    const fs::path target = fs::read_symlink(descriptor, closed);
    // The link's own permissions show how the file was opened.
    const bool is_written =
        (fs::symlink_status(descriptor, closed).permissions() & fs::perms::owner_write) != fs::perms::none;
    const bool is_socket = target.string().starts_with("socket:");
    const bool is_shared_file = is_written && target.is_absolute() && !is_private_temporary(target) &&
                                is_file(target) && !is_within(target, own_directory_);
    if (!closed && (is_socket || is_shared_file) && !is_inherited(target))
      shared_ = is_socket ? "uses a socket" : "writes " + short_path(target);
  }
}

Behaviour BehaviourWatch::behaviour(const WorkloadResult& runs) const {
  const double load = runs.processor_time.total() / runs.seconds;
  Behaviour result{.waiting = std::max(0.0, 1 - load),
                   .threads = std::max(1.0, load),
                   .peak_bytes = runs.peak_bytes,
                   .shared = shared_};
  if (seconds_seen_ > 0) result.waiting = std::min(result.waiting, seconds_idle_ / seconds_seen_);
  if (seconds_seen_ > seconds_idle_)
    result.threads = std::max(result.threads, thread_seconds_ / (seconds_seen_ - seconds_idle_));
  // The kernel counts a process's memory from before its exec, when it was a copy of the driver.
  if (peak_bytes_ > 0 && runs.peak_bytes <= own_peak_bytes()) result.peak_bytes = peak_bytes_;
  return result;
}

}  // namespace pgo
