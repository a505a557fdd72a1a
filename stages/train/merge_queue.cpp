#include "stages/train/merge_queue.hpp"

#include <algorithm>

#include "driver/formats/raw_counters.hpp"

namespace pgo {
namespace {

// About this many cases wait; more while they take less than the floor.
constexpr uint64_t cases_per_merge = 3;
constexpr uint64_t floor_bytes = uint64_t{256} << 10U;
constexpr uint64_t disk_block = 4096;

}  // namespace

uint64_t MergeQueue::add(const fs::path& directory, const Case& writer) {
  uint64_t sum = 0;
  uint64_t bytes = 0;
  for (const auto& file : list_directory(directory)) {
    const ProfileHeader header = read_profile_header(file);
    if (header.format == ProfileFormat::empty) continue;
    if (header.kind && header.kind != kind_) {
      fail(codes::wrong_profile_kind,
           fmt::format("{} left {}, where {} was due", writer.name, describe(*header.kind), describe(kind_)),
           "The workload also runs a program that was instrumented in another way. Use a plain build of that one.");
    }
    sum = saturating_sum(sum, sum_of(file));
    bytes += fs::file_size(file) + disk_block;
    waiting_.push_back({file, writer.weight});
  }
  waiting_bytes_ += bytes;
  if (bytes > 0 && waiting_bytes_ >= std::max(floor_bytes, cases_per_merge * bytes)) flush();
  return sum;
}

const fs::path& MergeQueue::flush() {
  if (waiting_.empty()) return merged_;
  std::vector<Profdata::Input> inputs = waiting_;
  if (is_file(merged_)) inputs.push_back({merged_});
  profdata_.merge(inputs, merged_);
  for (const auto& input : std::exchange(waiting_, {})) remove_tree(input.file.parent_path());
  waiting_bytes_ = 0;
  return merged_;
}

uint64_t MergeQueue::sum_of(const fs::path& file) const {
  if (const auto sum = sum_raw_counters(file)) return *sum;
  const CounterProfile read = profdata_.read({{file}});
  return total_count(kind_ == ProfileKind::cs ? read.context_sensitive : read.functions);
}

}  // namespace pgo
