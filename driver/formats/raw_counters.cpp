#include "driver/formats/raw_counters.hpp"

#include <algorithm>
#include <fstream>
#include <span>

#include "driver/formats/profile_counts.hpp"
#include "driver/formats/profile_kind.hpp"

namespace pgo {
namespace {

// Then come the build ids, a record for each function, padding, and the counters.
struct RawHeader {
  uint64_t magic;
  uint64_t version_and_flags;
  uint64_t build_id_bytes;
  uint64_t functions;
  uint64_t padding_before_counters;
  uint64_t counters;
  uint64_t other_fields[10];
};

constexpr uint64_t known_version = 10;
constexpr uint64_t function_record_size = 64;
constexpr size_t counters_per_block = 8192;

template <typename Item>
bool read_into(std::istream& in, std::span<Item> items) {
  return in.read(reinterpret_cast<char*>(items.data()), static_cast<std::streamsize>(items.size_bytes())).good();
}

// Returns how many counters follow.
std::optional<uint64_t> seek_counters(std::istream& in, uint64_t file_size) {
  RawHeader header{};
  if (!read_into(in, std::span(&header, 1)) || header.magic != raw_profile_magic) return std::nullopt;
  // Other flags change what a counter is.
  if ((header.version_and_flags & ~(ir_profile_flag | cs_profile_flag)) != known_version) return std::nullopt;
  if (std::max({header.build_id_bytes, header.functions, header.padding_before_counters}) > file_size)
    return std::nullopt;
  in.seekg(static_cast<std::streamoff>(header.build_id_bytes + (header.functions * function_record_size) +
                                       header.padding_before_counters),
           std::ios::cur);
  return header.counters;
}

}  // namespace

std::optional<uint64_t> sum_raw_counters(const fs::path& file) {
  std::ifstream in(file, std::ios::binary);
  const auto counters = seek_counters(in, fs::file_size(file));
  if (!counters) return std::nullopt;

  uint64_t sum = 0;
  std::vector<uint64_t> block;
  for (uint64_t left = *counters; left > 0; left -= block.size()) {
    block.resize(std::min<uint64_t>(left, counters_per_block));
    if (!read_into(in, std::span(block))) return std::nullopt;
    for (const uint64_t counter : block) sum = saturating_sum(sum, counter);
  }
  return sum;
}

size_t clear_absurd_counters(const fs::path& file) {
  std::fstream stream(file, std::ios::binary | std::ios::in | std::ios::out);
  const uint64_t count = seek_counters(stream, fs::file_size(file)).value_or(0);
  std::vector<uint64_t> counters(std::min<uint64_t>(count, fs::file_size(file) / sizeof(uint64_t)));
  const std::streampos start = stream.tellg();
  if (!read_into(stream, std::span(counters))) return 0;
  size_t cleared = 0;
  for (uint64_t& counter : counters) {
    if (counter < absurd_raw_count) continue;
    counter = 0;
    ++cleared;
  }
  stream.seekp(start).write(reinterpret_cast<const char*>(counters.data()),
                            static_cast<std::streamsize>(std::span(counters).size_bytes()));
  return cleared;
}

}  // namespace pgo
