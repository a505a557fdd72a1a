#include "driver/util/process_table.hpp"

#include <unistd.h>

#include "driver/util/machine.hpp"

namespace pgo {

std::optional<ProcessFacts> facts_of(pid_t pid) {
  // "pid (name) state parent ...", where the name may hold anything.
  const std::string stat = read_proc_file(fmt::format("/proc/{}/stat", pid));
  const size_t open = stat.find('(');
  const size_t close = stat.rfind(')');
  const auto fields = split_words(std::string_view(stat).substr(close + 1));
  if (fields.size() < 22) return std::nullopt;
  // By the numbers that proc(5) gives them.
  const auto field = [&](size_t number) { return parse_integer<int64_t>(fields[number - 3]).value_or(0); };
  return ProcessFacts{pid,
                      stat.substr(open + 1, close - open - 1),
                      static_cast<pid_t>(field(4)),
                      static_cast<pid_t>(field(6)),
                      static_cast<double>(field(14) + field(15)) / static_cast<double>(sysconf(_SC_CLK_TCK)),
                      static_cast<int>(field(20)),
                      static_cast<uint64_t>(field(24) * sysconf(_SC_PAGESIZE))};
}

std::vector<ProcessFacts> descendants_of(pid_t root) {
  std::multimap<pid_t, ProcessFacts> children;
  for (const auto& entry : list_directory("/proc")) {
    const auto pid = parse_integer<pid_t>(entry.filename().string());
    if (const auto facts = pid ? facts_of(*pid) : std::nullopt) children.emplace(facts->parent, *facts);
  }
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
