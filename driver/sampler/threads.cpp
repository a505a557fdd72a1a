#include "driver/sampler/threads.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "driver/util/machine.hpp"
#include "driver/util/process_table.hpp"

namespace pgo::sampler {
namespace {

// The kernel brings a running thread's CPU time up to date only every few milliseconds.
constexpr uint64_t usual_debt = 8'000'000;
constexpr uint64_t largest_debt = 100'000'000;
constexpr uint64_t most_samples_at_once = 128;

void add_descendants(pid_t process, std::vector<pid_t>& found) {
  for (const auto& task : list_directory(fmt::format("/proc/{}/task", process))) {
    const std::string children = read_proc_file(task / "children");
    for (const auto word : split_words(children)) {
      found.push_back(parse_integer<pid_t>(word).value_or(0));
      add_descendants(found.back(), found);
    }
  }
}

// Not every kernel lists children, and reading all of /proc is far slower.
std::vector<pid_t> own_descendants() {
  static const bool lists_children = is_file("/proc/thread-self/children");
  std::vector<pid_t> found;
  if (lists_children)
    add_descendants(getpid(), found);
  else
    std::ranges::transform(descendants_of(getpid()), std::back_inserter(found), &ProcessFacts::pid);
  return found;
}

}  // namespace

Strings stat_fields(pid_t thread) {
  const std::string stat = read_proc_file(fmt::format("/proc/{0}/task/{0}/stat", thread));
  const auto fields = split_words(std::string_view(stat).substr(stat.rfind(')') + 1));
  return {fields.begin(), fields.end()};
}

char state_of(pid_t thread) {
  const Strings fields = stat_fields(thread);
  return fields.empty() ? '\0' : fields[0][0];
}

bool has_ended(pid_t thread) {
  const char state = state_of(thread);
  return state == 0 || state == 'Z';
}

SignalState SignalState::of(pid_t thread) {
  constexpr uint64_t ignored_by_default =
      signal_bit(SIGCHLD) | signal_bit(SIGCONT) | signal_bit(SIGURG) | signal_bit(SIGWINCH);
  const std::string status = read_proc_file(fmt::format("/proc/{}/status", thread));
  const auto field = [&](std::string_view name) {
    return parse_integer<uint64_t>(trim(between(status, name, "\n")), 16).value_or(0);
  };
  const uint64_t caught = field("\nSigCgt:");
  return {.pending = field("\nSigPnd:") | field("\nShdPnd:"),
          .blocked = field("\nSigBlk:"),
          .caught = caught,
          .ignored = field("\nSigIgn:") | (ignored_by_default & ~caught),
          .has_seccomp = field("\nSeccomp:") != 0};
}

Threads::Threads() : helpers_(own_descendants()) {}

void Threads::discover() {
  const uint64_t start = monotonic_nanoseconds();
  if (start < next_search_) return;
  const std::string load = read_proc_file("/proc/loadavg");
  const std::string newest = load.substr(load.rfind(' ') + 1);
  // Containers may fake that file, and a new process shows in it a moment before it can be found.
  if (std::exchange(newest_pid_, newest) == newest && start < next_search_ + 5'000'000) return;
  for (const pid_t process : own_descendants()) {
    if (std::ranges::find(helpers_, process) != helpers_.end()) continue;
    for (const auto& task : list_directory(fmt::format("/proc/{}/task", process))) {
      threads_[parse_integer<pid_t>(task.filename().string()).value_or(0)].process = process;
    }
  }
  const uint64_t end = monotonic_nanoseconds();
  next_search_ = end + (4 * (end - start));
}

uint64_t Threads::cpu_time(pid_t process, pid_t thread) {
  static const bool has_cpu_clocks = !read_proc_file("/proc/self/schedstat").empty();
  const std::string times =
      has_cpu_clocks ? read_proc_file(fmt::format("/proc/{}/task/{}/schedstat", process, thread)) : "";
  return parse_integer<uint64_t>(times.substr(0, times.find(' '))).value_or(monotonic_nanoseconds());
}

std::vector<pid_t> Threads::due(uint64_t interval, const std::function<bool(pid_t)>& is_taken) {
  std::vector<pid_t> result;
  std::vector<pid_t> gone;
  for (auto& [id, thread] : threads_) {
    if (is_taken(id)) continue;
    const uint64_t used = cpu_time(thread.process, id);
    if (used < thread.paid_until) continue;
    const char state = state_of(id);
    if (state == 0) gone.push_back(id);
    if (state != 'R') continue;
    // On a busy machine the sampler gets few turns. It catches up by looking further ahead at each.
    const uint64_t debt = std::min(used - thread.paid_until, largest_debt);
    thread.samples_due = std::min(1 + ((debt - std::min(debt, usual_debt)) / interval), most_samples_at_once);
    thread.paid_until = used - debt + (thread.samples_due * interval);
    result.push_back(id);
  }
  for (const pid_t id : gone) threads_.erase(id);
  return result;
}

Threads::Thread* Threads::find(pid_t thread) {
  const auto entry = threads_.find(thread);
  return entry == threads_.end() ? nullptr : &entry->second;
}

}  // namespace pgo::sampler
