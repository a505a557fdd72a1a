#include "stages/train/live_counters.hpp"

#include <array>
#include <fstream>

#include "driver/formats/bytes.hpp"
#include "driver/formats/raw_counters.hpp"

namespace pgo {
namespace {

// As caches/live-counters.c writes it.
struct LiveState {
  uint64_t counters_offset;
  uint64_t exiting;
  uint32_t had_threads;
  uint32_t forked;
  uint64_t image_start;
};

LiveState state_of(fs::path file) {
  return value_at<LiveState>(read_tail(file.replace_extension(".state"), sizeof(LiveState)));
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
    const auto [key, count] = value_at<std::array<uint64_t, 2>>(table, at);
    if (key != 0 && count > 0 && count < absurd_raw_count)
      calls[{(key >> 42U) - 1, (key >> 30U) & 0xfffU}][image_start + (key & 0x3fffffffU)] = count;
  }
  if (!calls.empty()) set_raw_calls(file, calls);
}

LiveEvents live_events_in(const Paths& directories) {
  LiveEvents events;
  for (const auto& directory : directories) {
    for (const auto& file : glob_files(directory, "*.state")) {
      const LiveState state = state_of(file);
      if (state.exiting != 0) events.died_at_exit = true;
      if (state.had_threads != 0) events.had_threads = true;
      if (state.forked != 0) events.forked = true;
    }
  }
  return events;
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
