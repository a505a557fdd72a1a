// The parts of perf.data that the kernel's headers do not declare.
#pragma once

#include <linux/perf_event.h>

#include <array>
#include <cstdint>

namespace pgo::perf_layout {

struct Section {
  uint64_t offset;
  uint64_t size;
};

// After the data comes one Section for each feature bit that is set.
struct Header {
  std::array<char, 8> magic;
  uint64_t size;
  uint64_t attribute_size;
  Section attributes;
  Section data;
  Section unused;
  std::array<uint64_t, 4> features;
};

inline constexpr unsigned feature_build_id = 2;
inline constexpr unsigned feature_branch_stack = 15;
inline constexpr unsigned feature_hardware_trace = 18;
inline constexpr unsigned feature_compressed = 27;

inline constexpr uint32_t record_finished_round = 68;

// A build id entry is a record header, a pid, this many bytes, and the file's name.
inline constexpr size_t build_id_field = 24;
inline constexpr size_t longest_build_id = 20;
// The byte after the longest id then holds the real size.
inline constexpr uint16_t misc_build_id_size = 1U << 15U;

}  // namespace pgo::perf_layout
