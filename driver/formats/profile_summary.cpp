#include "driver/formats/profile_summary.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <ranges>

#include "driver/formats/bytes.hpp"

namespace pgo {
namespace {

constexpr int bits_of_a_threshold = 4;
// The compiler hardly looks at the other figures, and each one is a chance to differ.
constexpr int bits_of_a_total = 1;
constexpr uint64_t hot_cutoff = 990'000;
constexpr uint64_t cold_cutoff = 999'999;
constexpr size_t longest_header_words = 16;

// As it follows the header, whose length depends on the release.
struct Summary {
  static constexpr std::array<uint64_t, 2> usual_sizes{6, 16};
  struct Entry {
    uint64_t cutoff;
    uint64_t least_count;
    uint64_t blocks;
  };

  std::array<uint64_t, 2> sizes;
  std::array<uint64_t, usual_sizes[0]> totals;
  std::array<Entry, usual_sizes[1]> entries;
};

uint64_t leading_bits(uint64_t count, int bits) {
  const auto dropped = static_cast<unsigned>(std::max(0, static_cast<int>(std::bit_width(count)) - bits));
  return count >> dropped << dropped;
}

void round_figures(Summary& summary) {
  for (uint64_t& total : summary.totals) total = leading_bits(total, bits_of_a_total);
  uint64_t floor = 0;
  // Backwards, since the counts must still fall from one cutoff to the next.
  for (auto& entry : summary.entries | std::views::reverse) {
    const int bits = entry.cutoff == hot_cutoff || entry.cutoff == cold_cutoff ? bits_of_a_threshold : bits_of_a_total;
    floor = entry.least_count = std::max(floor, leading_bits(entry.least_count, bits));
    // LLVM treats a program with more than 12,500 hot blocks in another way.
    entry.blocks = leading_bits(entry.blocks, entry.blocks > 8192 ? bits : bits_of_a_total);
  }
}

Strings options_for(const Summary& summary) {
  Strings options;
  for (const auto& entry : summary.entries) {
    if (entry.cutoff == hot_cutoff || entry.cutoff == cold_cutoff)
      options.push_back(
          fmt::format("-profile-summary-{}-count={}", entry.cutoff == hot_cutoff ? "hot" : "cold", entry.least_count));
  }
  return options;
}

}  // namespace

uint64_t rounded_count(uint64_t count) { return leading_bits(count, bits_of_a_threshold); }

std::optional<RoundedSummary> round_summary(const fs::path& profile) {
  const std::string head = read_file(profile, (longest_header_words * sizeof(uint64_t)) + sizeof(Summary));
  for (size_t at = 0; at + sizeof(Summary) <= head.size(); at += sizeof(uint64_t)) {
    auto summary = value_at<Summary>(head, at);
    if (summary.sizes != Summary::usual_sizes || summary.entries.back().cutoff != cold_cutoff) continue;
    round_figures(summary);
    const Descriptor file(profile, O_WRONLY);
    if (pwrite(file.get(), &summary, sizeof summary, static_cast<off_t>(at)) != sizeof summary)
      throw_errno("cannot write", profile);
    return RoundedSummary{at, bytes_of(summary), options_for(summary)};
  }
  return std::nullopt;
}

}  // namespace pgo
