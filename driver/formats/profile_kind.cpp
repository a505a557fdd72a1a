#include "driver/formats/profile_kind.hpp"

#include <array>
#include <cstring>

#include "driver/formats/fdata.hpp"
#include "driver/formats/perf_text.hpp"
#include "driver/formats/sample_tally.hpp"

namespace pgo {
namespace {

constexpr uint64_t raw_magic_32_bit = 0xff6c70726f665281;
constexpr uint64_t indexed_magic = 0x8169666f72706cff;
// "SPROF42" in LEB128, after the byte that holds the variant.
constexpr std::string_view sample_magic = "\xE4\xD0\xB1\xF4\xC9\x94\xA8\x53";

uint64_t word_at(std::string_view bytes, size_t index) {
  uint64_t word = 0;
  if (bytes.size() >= (index + 1) * sizeof word) std::memcpy(&word, &bytes[index * sizeof word], sizeof word);
  return word;
}

ProfileHeader counter_header(ProfileFormat format, uint64_t version_word) {
  ProfileKind kind = (version_word & ir_profile_flag) != 0 ? ProfileKind::ir : ProfileKind::frontend;
  if ((version_word & cs_profile_flag) != 0) kind = ProfileKind::cs;
  return {format, kind, static_cast<uint32_t>(version_word)};
}

// "main:1000:3"
bool is_sample_heading(std::string_view line) {
  const auto fields = split(trim(line), ':');
  return fields.size() >= 3 && parse_integer<uint64_t>(fields.back()) &&
         parse_integer<uint64_t>(fields[fields.size() - 2]);
}

ProfileHeader text_header(std::string_view text) {
  for (const auto raw_line : split_lines(text)) {
    const std::string_view line = trim(raw_line);
    if (line == ":ir") return {ProfileFormat::counter_text, ProfileKind::ir};
    if (line == ":csir") return {ProfileFormat::counter_text, ProfileKind::cs};
    if (line == ":fe" || line == "# Func Hash:") return {ProfileFormat::counter_text, ProfileKind::frontend};
  }
  const std::string_view first = trim(text.substr(0, text.find('\n')));
  if (first.starts_with("PERFTEXT;")) return {ProfileFormat::perftext};
  if (looks_preaggregated(first)) return {ProfileFormat::preaggregated};
  if (looks_like_fdata(first)) return {ProfileFormat::fdata, ProfileKind::bolt};
  if (is_sample_heading(first)) return {ProfileFormat::sample, ProfileKind::sample};
  return {looks_like_perf_script(text) ? ProfileFormat::perf_script : ProfileFormat::unknown};
}

}  // namespace

std::string_view to_string(ProfileKind kind) {
  constexpr std::array names{"ir", "cs", "frontend", "sample", "bolt"};
  return names.at(static_cast<size_t>(kind));
}

std::optional<ProfileKind> profile_kind_named(std::string_view name) {
  using enum ProfileKind;
  for (const ProfileKind kind : {ir, cs, frontend, sample, bolt}) {
    if (to_string(kind) == name) return kind;
  }
  return std::nullopt;
}

std::string_view describe(ProfileKind kind) {
  constexpr std::array names{"an IR profile", "a context-sensitive profile", "a front-end profile", "a sample profile",
                             "a BOLT profile"};
  return names.at(static_cast<size_t>(kind));
}

bool has_counters(ProfileKind kind) { return kind != ProfileKind::sample && kind != ProfileKind::bolt; }

std::string_view describe(ProfileFormat format) {
  constexpr std::array names{"an empty file",
                             "not a profile of any known format",
                             "a program (ELF), not a profile",
                             "a raw profile (.profraw)",
                             "an indexed profile (.profdata)",
                             "a text profile (.proftext)",
                             "a sample profile (AutoFDO)",
                             "a BOLT profile (.fdata)",
                             "a perf recording (perf.data)",
                             "the output of perf script",
                             "a perf recording as text (PERFTEXT)",
                             "a pre-aggregated recording"};
  return names.at(static_cast<size_t>(format));
}

ProfileHeader read_profile_header(const fs::path& file) {
  const std::string start = read_file(file, size_t{1} << 16U);
  if (start.empty()) return {ProfileFormat::empty};
  const uint64_t magic = word_at(start, 0);
  if (magic == raw_profile_magic || magic == raw_magic_32_bit)
    return counter_header(ProfileFormat::raw, word_at(start, 1));
  if (magic == indexed_magic) return counter_header(ProfileFormat::indexed, word_at(start, 1));
  if (start.starts_with("\177ELF")) return {ProfileFormat::elf};
  if (start.starts_with("PERFILE2")) return {ProfileFormat::perf_data};
  if (start.compare(1, sample_magic.size(), sample_magic) == 0) return {ProfileFormat::sample, ProfileKind::sample};
  return text_header(without_byte_order_mark(start));
}

}  // namespace pgo
