#include "driver/tools/runaway.hpp"

#include <algorithm>

#include "driver/util/machine.hpp"

namespace pgo {
namespace {

// Recursive Make with libtool nests about 20 deep.
constexpr size_t deepest_chain = 64;
constexpr size_t spare_processes = 400;
constexpr size_t processes_for_a_job = 50;

// Resident sizes count a shared library once for each process, so a sum that looks too large is taken again.
uint64_t private_bytes(const std::vector<ProcessFacts>& processes) {
  uint64_t kibibytes = 0;
  for (const auto& process : processes) {
    const std::string sums = read_proc_file(fmt::format("/proc/{}/smaps_rollup", process.pid));
    kibibytes += parse_integer<uint64_t>(trim(between(sums, "Pss_Anon:", "kB"))).value_or(0);
  }
  return kibibytes * 1024;
}

// "make > sh > cc > cc > ... > cc (70 deep)"
std::string chain_to(const ProcessFacts& last, const std::vector<ProcessFacts>& processes) {
  constexpr size_t shown = 10;
  Strings names;
  for (auto at = std::ranges::find(processes, last.pid, &ProcessFacts::pid); at != processes.end();
       at = std::ranges::find(processes, at->parent, &ProcessFacts::pid))
    names.insert(names.begin(), printable(at->name));
  const size_t depth = names.size();
  if (depth <= shown) return join(names, " > ");
  names.resize(shown);
  return fmt::format("{} > ... > {} ({} deep)", join(names, " > "), printable(last.name), depth);
}

}  // namespace

std::optional<Finding> find_runaway(const std::vector<ProcessFacts>& processes, int jobs) {
  if (processes.empty()) return std::nullopt;
  const auto stopped = [&](const std::string& problem, const ProcessFacts& culprit, const char* fix) {
    return error(codes::runaway_build,
                 fmt::format("the build was stopped, as {}: {}", problem, chain_to(culprit, processes)), fix);
  };
  std::map<pid_t, size_t> depths;
  uint64_t resident = 0;
  size_t working = 0;
  for (const auto& process : processes) {
    depths[process.pid] = depths[process.parent] + 1;
    resident += process.resident_bytes;
    // Under an unlimited `make -j`, each file has a launcher that only waits for its turn.
    working += process.name == "pgo-launcher" ? 0 : 1;
  }
  if (depths[processes.back().pid] > deepest_chain)
    return stopped("its programs start each other without end", processes.back(),
                   "Look in that chain for a script that finds itself on PATH, or a rule that calls itself.");
  if (working > spare_processes + (processes_for_a_job * static_cast<size_t>(jobs)))
    return stopped(fmt::format("it ran {} processes at once under -j {}", working, jobs), processes.back(),
                   "Look in that chain for what starts them. If the build needs that many, raise -j.");

  const uint64_t limit = std::min(2 * usable_memory(), machine_memory() / 20 * 19);
  const uint64_t used = resident > limit ? private_bytes(processes) : 0;
  if (used <= limit) return std::nullopt;
  return stopped(
      fmt::format("it held {} of memory, and the run has {}", format_bytes(used), format_bytes(usable_memory())),
      *std::ranges::max_element(processes, {}, &ProcessFacts::resident_bytes),
      "That chain ends in the largest process. Lower -j, or raise --memory if the machine has more.");
}

}  // namespace pgo
