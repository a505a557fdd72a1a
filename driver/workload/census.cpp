#include "driver/workload/census.hpp"

#include <algorithm>

#include "driver/util/machine.hpp"

namespace pgo {
namespace {

constexpr double share_for_looking = 0.05;

// One for each pid namespace that the process is in, the innermost last.
std::vector<pid_t> pids_in(std::string_view status) {
  std::vector<pid_t> pids;
  for (const auto word : split_words(between(status, "NSpid:", "\n")))
    pids.push_back(parse_integer<pid_t>(word).value_or(0));
  return pids;
}

}  // namespace

void Census::look(const std::vector<Process*>& commands) {
  if (spent_ > share_for_looking * clock_.seconds()) return;
  const Stopwatch looking;
  for (const Process* command : commands) {
    for (const auto& process : command->remaining()) look_at(process);
  }
  spent_ += looking.seconds();
}

void Census::look_at(const ProcessFacts& facts) {
  const pid_t pid = facts.pid;
  const fs::path process = fmt::format("/proc/{}", pid);
  const std::string maps = read_proc_file(process / "maps");
  if (std::ranges::none_of(files_, [&](const std::string& file) { return contains(maps, " " + file + "\n"); })) return;
  // The list is cut short if the process ends while it is read. A whole one reaches the stack.
  if (!contains(maps, "[stack]")) return;
  const std::string status = read_proc_file(process / "status");
  if (status.empty()) return;
  const std::vector<pid_t> pids = pids_in(status);
  Entry& entry = entries_[pid];
  entry.seconds = facts.seconds;
  entry.has_live_counters = entry.has_live_counters || contains(maps, ".counters\n");
  entry.in_own_namespace = entry.in_own_namespace || pids.size() > pids_in(read_proc_file("/proc/self/status")).size();
  entry.left_its_session = facts.session == pid;
  entry.has_threads = entry.has_threads || facts.threads > 1;
  entry.own_pid = pids.empty() ? pid : pids.back();
  entry.parent = facts.parent;
}

bool Census::saw_threads() const { return std::ranges::any_of(entries_ | std::views::values, &Entry::has_threads); }

bool Census::saw_forks() const {
  return std::ranges::any_of(entries_ | std::views::values,
                             [&](const Entry& each) { return entries_.contains(each.parent); });
}

}  // namespace pgo
