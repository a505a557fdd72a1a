#include "driver/formats/raw_counters.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <span>

#include "driver/formats/bytes.hpp"
#include "driver/formats/profile_counts.hpp"
#include "driver/formats/profile_kind.hpp"

namespace pgo {
namespace {

// As in version 10; all versions agree up to `counters`. Then come the build ids, a record for each function, padding,
// and the counters.
struct RawHeader {
  uint64_t magic;
  uint64_t version_and_flags;
  uint64_t build_id_bytes;
  uint64_t functions;
  uint64_t padding_before_counters;
  uint64_t counters;
  uint64_t padding_after_counters;
  uint64_t bitmap_bytes;
  uint64_t padding_after_bitmap;
  uint64_t name_bytes;
  std::array<uint64_t, 3> distances;
  uint64_t vtables;
  uint64_t vtable_name_bytes;
  uint64_t last_value_kind;
};

struct RawFunction {
  std::array<uint64_t, 6> hashes_and_pointers;
  uint32_t counters;
  std::array<uint16_t, 3> sites;  // by the kind of value; the first is for indirect calls
  uint32_t bitmap_bytes;
};

struct Layout {
  uint64_t version;
  uint64_t header_bytes;
  uint64_t function_bytes;
};

// Those of LLVM 18, of 19 to 22, and of 23.
constexpr std::array<Layout, 3> layouts{{{9, 112, 64}, {10, sizeof(RawHeader), sizeof(RawFunction)}, {11, 152, 72}}};
constexpr uint64_t vtable_record_size = 24;
constexpr size_t most_targets_of_a_call = 255;
constexpr size_t counters_per_block = 8192;

template <typename Item>
bool read_into(std::istream& in, std::span<Item> items) {
  return in.read(reinterpret_cast<char*>(items.data()), static_cast<std::streamsize>(items.size_bytes())).good();
}

// Returns the header, which says how many counters follow.
std::optional<RawHeader> seek_counters(std::istream& in, uint64_t file_size) {
  RawHeader header{};
  if (!read_into(in, std::span(&header, 1)) || header.magic != raw_profile_magic) return std::nullopt;
  // Other flags change what a counter is.
  const auto* layout =
      std::ranges::find(layouts, header.version_and_flags & ~(ir_profile_flag | cs_profile_flag), &Layout::version);
  if (layout == layouts.end()) return std::nullopt;
  if (std::max({header.build_id_bytes, header.functions, header.padding_before_counters}) > file_size)
    return std::nullopt;
  in.seekg(static_cast<std::streamoff>(layout->header_bytes + header.build_id_bytes +
                                       (header.functions * layout->function_bytes) + header.padding_before_counters));
  return header;
}

uint64_t padded(uint64_t bytes) { return (bytes + 7) / 8 * 8; }

// For each kind: how many values each site has, and then the values with their counts.
std::string value_record(const RawFunction& function, uint64_t index, const RawCalls& calls) {
  std::string kinds;
  uint32_t used_kinds = 0;
  for (uint32_t kind = 0; kind < function.sites.size(); ++kind) {
    const uint32_t sites = function.sites.at(kind);
    if (sites == 0) continue;
    std::string lengths(padded(sites), '\0');
    std::string values;
    for (auto site = calls.lower_bound({index, 0}); kind == 0 && site != calls.lower_bound({index, sites}); ++site) {
      std::vector<std::pair<uint64_t, uint64_t>> targets(site->second.begin(), site->second.end());
      std::ranges::sort(targets, std::greater(), [](const auto& target) { return target.second; });
      targets.resize(std::min(targets.size(), most_targets_of_a_call));
      lengths[site->first.second] = static_cast<char>(targets.size());
      for (const auto& [address, count] : targets) values += bytes_of(address, count);
    }
    kinds.append(bytes_of(kind, sites)).append(lengths).append(values);
    ++used_kinds;
  }
  return kinds.empty() ? "" : bytes_of(static_cast<uint32_t>(kinds.size() + 8), used_kinds) + kinds;
}

}  // namespace

void set_raw_calls(const fs::path& file, const RawCalls& calls) {
  std::ifstream in(file, std::ios::binary);
  const auto header = seek_counters(in, fs::file_size(file));
  if (!header) return;
  const uint64_t values_start = static_cast<uint64_t>(in.tellg()) + (header->counters * sizeof(uint64_t)) +
                                header->padding_after_counters + header->bitmap_bytes + header->padding_after_bitmap +
                                padded(header->name_bytes) + (header->vtables * vtable_record_size) +
                                padded(header->vtable_name_bytes);
  std::vector<RawFunction> functions(header->functions);
  read_into(in.seekg(static_cast<std::streamoff>(sizeof(RawHeader) + header->build_id_bytes)), std::span(functions));
  if (!in || values_start > fs::file_size(file)) return;
  std::string values;
  for (size_t i = 0; i < functions.size(); ++i) values += value_record(functions[i], i, calls);
  fs::resize_file(file, values_start);
  append_file(file, values);
}

std::optional<uint64_t> sum_raw_counters(const fs::path& file, const std::function<void(uint64_t)>& reached) {
  std::ifstream in(file, std::ios::binary);
  const auto header = seek_counters(in, fs::file_size(file));
  if (!header) return std::nullopt;

  uint64_t sum = 0;
  std::vector<uint64_t> block;
  for (uint64_t left = header->counters; left > 0; left -= block.size()) {
    block.resize(std::min<uint64_t>(left, counters_per_block));
    if (!read_into(in, std::span(block))) return std::nullopt;
    for (size_t i = 0; i < block.size(); ++i) {
      sum = saturating_sum(sum, block[i]);
      if (block[i] > 0 && reached) reached(header->counters - left + i);
    }
  }
  return sum;
}

size_t clear_absurd_counters(const fs::path& file) {
  std::fstream stream(file, std::ios::binary | std::ios::in | std::ios::out);
  const uint64_t count = seek_counters(stream, fs::file_size(file)).value_or(RawHeader{}).counters;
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
