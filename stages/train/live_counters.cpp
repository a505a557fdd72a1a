#include "stages/train/live_counters.hpp"

#include <algorithm>
#include <cstring>
#include <fstream>

namespace pgo {
namespace {

// As caches/live-counters.c writes it.
struct LiveState {
  uint64_t counters_offset = 0;
  uint64_t exiting = 0;
  uint32_t had_threads = 0;
  uint32_t forked = 0;
};

LiveState state_of(fs::path file) {
  const std::string bytes = read_tail(file.replace_extension(".state"), sizeof(LiveState));
  LiveState state;
  if (bytes.size() == sizeof state) std::memcpy(static_cast<void*>(&state), bytes.data(), sizeof state);
  return state;
}

}  // namespace

bool holds_counts(const fs::path& file) {
  if (file.extension() == ".state" || file.extension() == ".pids") return false;
  return file.extension() != ".counters" || state_of(file).counters_offset != 0;
}

bool has_death_at_exit(const fs::path& directory) {
  return std::ranges::any_of(glob_files(directory, "*.state"),
                             [](const fs::path& file) { return state_of(file).exiting != 0; });
}

bool had_threads(const fs::path& directory) {
  return std::ranges::any_of(glob_files(directory, "*.state"),
                             [](const fs::path& file) { return state_of(file).had_threads != 0; });
}

bool had_forks(const fs::path& directory) {
  return std::ranges::any_of(glob_files(directory, "*.state"),
                             [](const fs::path& file) { return state_of(file).forked != 0; });
}

std::set<pid_t> counting_processes(const fs::path& directory) {
  std::set<pid_t> pids;
  for (const auto& file : glob_files(directory, "*.pids")) {
    std::ifstream in(file);
    for (pid_t pid = 0; in >> pid;) pids.insert(pid);
  }
  return pids;
}

}  // namespace pgo
