// Kinds of profile, and telling a file's format by its content: names and endings prove nothing.
#pragma once

#include "driver/util/files.hpp"

namespace pgo {

enum class ProfileKind : uint8_t { ir, cs, frontend, sample, bolt, gcc };

std::string_view to_string(ProfileKind kind);
std::optional<ProfileKind> profile_kind_named(std::string_view name);
// "an IR profile"
std::string_view describe(ProfileKind kind);
// Whether it holds a compiler's counters, for -fprofile-use.
bool has_counters(ProfileKind kind);

enum class ProfileFormat : uint8_t {
  empty,
  unknown,
  elf,
  raw,
  indexed,
  counter_text,
  sample,
  fdata,
  gcda,
  gcno,
  gcov_text,
  perf_data,
  perf_script,
  perftext,
  preaggregated
};

// Raw samples, which need their binary to become a profile.
inline bool is_recording(ProfileFormat format) { return format >= ProfileFormat::perf_data; }

// The first word of a raw profile, and flags in the second word of raw and indexed ones.
inline constexpr uint64_t raw_profile_magic = 0xff6c70726f667281;
inline constexpr uint64_t ir_profile_flag = uint64_t{1} << 56U;
inline constexpr uint64_t cs_profile_flag = uint64_t{1} << 57U;

struct ProfileHeader {
  ProfileFormat format = ProfileFormat::unknown;
  std::optional<ProfileKind> kind = {};
  // For a sound file of a kind that the driver has no use for: what it is.
  std::string_view unusable = {};
};

ProfileHeader read_profile_header(const fs::path& file);
// "a raw profile (.profraw)"
std::string_view describe(ProfileFormat format);

}  // namespace pgo
