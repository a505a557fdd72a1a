#include "driver/util/process_table.hpp"

#include <libproc2/pids.h>
#include <unistd.h>

#include <array>
#include <map>
#include <span>

#include "driver/util/files.hpp"

namespace pgo {
namespace {

std::multimap<pid_t, ProcessFacts> processes_by_parent() {
  std::array items{PIDS_ID_PID, PIDS_CMD, PIDS_ID_PPID, PIDS_ID_SESSION, PIDS_TICS_ALL, PIDS_NLWP, PIDS_RSS};
  pids_info* table = nullptr;
  if (procps_pids_new(&table, items.data(), items.size()) != 0) throw_errno("cannot read", "/proc");
  std::multimap<pid_t, ProcessFacts> processes;
  while (const pids_stack* stack = procps_pids_get(table, PIDS_FETCH_TASKS_ONLY)) {
    const std::span item(stack->head, items.size());
    processes.emplace(
        item[2].result.s_int,
        ProcessFacts{item[0].result.s_int, item[1].result.str, item[2].result.s_int, item[3].result.s_int,
                     static_cast<double>(item[4].result.ull_int) / static_cast<double>(sysconf(_SC_CLK_TCK)),
                     item[5].result.s_int, item[6].result.ul_int * static_cast<uint64_t>(getpagesize())});
  }
  procps_pids_unref(&table);
  return processes;
}

}  // namespace

std::vector<ProcessFacts> descendants_of(pid_t root) {
  std::multimap<pid_t, ProcessFacts> children = processes_by_parent();
  std::vector<ProcessFacts> found{{root, ""}};
  for (size_t i = 0; i < found.size(); ++i) {
    const auto [first, last] = children.equal_range(found[i].pid);
    for (auto child = first; child != last; ++child) found.push_back(child->second);
    children.erase(first, last);
  }
  found.erase(found.begin());
  return found;
}

}  // namespace pgo
