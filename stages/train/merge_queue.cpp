#include "stages/train/merge_queue.hpp"

#include <algorithm>

#include "driver/formats/raw_counters.hpp"
#include "stages/train/live_counters.hpp"

namespace pgo {
namespace {

// A batch is merged once it holds about this many cases and at least `floor_bytes`.
constexpr uint64_t cases_per_merge = 3;
constexpr uint64_t floor_bytes = uint64_t{256} << 10U;
constexpr uint64_t disk_block = 4096;

constexpr const char* stray_write_fix =
    "That is a memory error in the program: look for a stray write with -fsanitize=address. The other counts were "
    "kept.";

}  // namespace

uint64_t MergeQueue::add(const fs::path& directory, const Writer& writer) {
  uint64_t sum = 0;
  uint64_t bytes = 0;
  Paths files;
  for (const auto& file : list_directory(directory)) {
    if (!holds_counts(file)) continue;
    const ProfileHeader header = read_profile_header(file);
    if (header.format == ProfileFormat::empty) continue;
    if (header.kind && header.kind != kind_) {
      // If all of a program's files are excluded, its runtime still writes an empty profile, marked as front-end.
      if (header.kind == ProfileKind::frontend && sum_of(file, writer) == 0 && fs::remove(file)) continue;
      fail(codes::wrong_profile_kind,
           fmt::format("{} left {}, where {} was due", writer.name, describe(*header.kind), describe(kind_)),
           "The workload also runs a program that was instrumented in another way. Use a plain build of that one.");
    }
    const Findings damage = findings_of([&] { sum = saturating_sum(sum, sum_of(file, writer)); });
    if (!damage.empty()) {
      drop(file, damage[0]);
      continue;
    }
    bytes += fs::file_size(file) + disk_block;
    add_live_calls(file);
    files.push_back(file);
  }
  for (const auto& file : files) waiting_.push_back({file, writer.weigh(sum)});
  directories_.push_back(directory);
  waiting_bytes_ += bytes;
  if (bytes > 0 && waiting_bytes_ >= std::max(floor_bytes, cases_per_merge * bytes)) flush();
  return sum;
}

const fs::path& MergeQueue::flush() {
  const auto merge = [&](std::vector<Profdata::Input> inputs) {
    if (is_file(merged_)) inputs.push_back({merged_});
    profdata_.merge(inputs, merged_);
  };
  // One damaged file fails the whole merge, so then each is tried alone.
  if (!waiting_.empty() && !succeeds([&] { merge(waiting_); })) {
    for (const auto& input : waiting_) {
      if (const Findings damage = findings_of([&] { merge({input}); }); !damage.empty()) drop(input.file, damage[0]);
    }
  }
  for (const auto& directory : std::exchange(directories_, {})) remove_tree(directory);
  waiting_.clear();
  waiting_bytes_ = 0;
  return merged_;
}

void MergeQueue::drop(const fs::path& file, const Finding& cause) {
  if (!cause.is(codes::corrupt_profile)) throw Failure(cause);
  findings_.push_back(cause.as_evidence_for(warning(
      codes::corrupt_profile, fmt::format("the raw profile {} is damaged, and was left out", file.filename().string()),
      "Its process was killed while it wrote, or something overwrote it: look for a stray write with "
      "-fsanitize=address.")));
}

uint64_t MergeQueue::sum_of(const fs::path& file, const Writer& writer) {
  if (sum_raw_counters(file).value_or(0) >= absurd_raw_count) {
    if (const size_t cleared = clear_absurd_counters(file); cleared > 0) {
      findings_.push_back(warning(codes::corrupt_profile,
                                  fmt::format("{} left {} with a value that no run can reach, which now counts as 0",
                                              writer.name, counted(cleared, "counter")),
                                  stray_write_fix));
    }
  }
  // The name starts with the binary's build id.
  const uint64_t first = std::hash<std::string>()(file.filename().string().substr(0, 16));
  if (const auto sum = sum_raw_counters(file, [&](uint64_t index) { writer.reach(first + index); })) return *sum;
  const CounterProfile read = profdata_.read({{file}});
  return total_count(kind_ == ProfileKind::cs ? read.context_sensitive : read.functions);
}

}  // namespace pgo
