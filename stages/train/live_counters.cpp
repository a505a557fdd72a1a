#include "stages/train/live_counters.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>

#include "driver/formats/raw_counters.hpp"

namespace pgo {
namespace {

// As caches/live-counters.c writes it.
struct LiveState {
  uint64_t counters_offset = 0;
  uint64_t exiting = 0;
  uint32_t had_threads = 0;
  uint32_t forked = 0;
  uint64_t image_start = 0;
};

LiveState state_of(fs::path file) {
  const std::string bytes = read_tail(file.replace_extension(".state"), sizeof(LiveState));
  LiveState state;
  if (bytes.size() == sizeof state) std::memcpy(static_cast<void*>(&state), bytes.data(), sizeof state);
  return state;
}

}  // namespace

bool holds_counts(const fs::path& file) {
  if (has({".state", ".pids", ".calls"}, file.extension().string())) return false;
  return file.extension() != ".counters" || state_of(file).counters_offset != 0;
}

void ask_for_live_calls(const fs::path& directory) { append_file(directory / "wanted.calls", ""); }

void add_live_calls(const fs::path& file) {
  if (file.extension() != ".counters") return;
  const std::string table = read_if_exists(fs::path(file).replace_extension(".calls"));
  const uint64_t image_start = state_of(file).image_start;
  RawCalls calls;
  for (size_t at = 0; at + 16 <= table.size(); at += 16) {
    std::array<uint64_t, 2> entry{};
    std::memcpy(entry.data(), &table[at], sizeof entry);
    const auto [key, count] = entry;
    if (key != 0 && count > 0 && count < absurd_raw_count)
      calls[{(key >> 42U) - 1, (key >> 30U) & 0xfffU}][image_start + (key & 0x3fffffffU)] = count;
  }
  if (!calls.empty()) set_raw_calls(file, calls);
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
