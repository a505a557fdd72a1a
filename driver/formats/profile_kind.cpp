#include "driver/formats/profile_kind.hpp"

#include <array>

#include "driver/formats/bytes.hpp"
#include "driver/formats/fdata.hpp"
#include "driver/formats/gcov.hpp"
#include "driver/formats/perf_text.hpp"
#include "driver/formats/sample_tally.hpp"

namespace pgo {
namespace {

constexpr uint64_t raw_magic_32_bit = 0xff6c70726f665281;
constexpr uint64_t indexed_magic = 0x8169666f72706cff;
constexpr uint64_t memory_profile_magic = 0xff6d70726f667281;
// "SPROF42" in LEB128, after the two bytes that hold the variant.
constexpr std::string_view sample_magic = "\xD0\xB1\xF4\xC9\x94\xA8\x53";
// In the version word: each counter only says whether its code ran.
constexpr uint64_t coverage_flag = uint64_t{1} << 60U;
// The counters' names are in the program's debug information, and not in the file.
constexpr uint64_t correlation_flag = uint64_t{1} << 59U;

ProfileHeader counter_header(ProfileFormat format, std::string_view start) {
  const uint64_t version_word = value_at(start, sizeof(uint64_t));
  ProfileKind kind = (version_word & ir_profile_flag) != 0 ? ProfileKind::ir : ProfileKind::frontend;
  if ((version_word & cs_profile_flag) != 0) kind = ProfileKind::cs;
  ProfileHeader header{format, kind};
  if ((version_word & coverage_flag) != 0)
    header.unusable = "a coverage profile, which says what ran but not how often";
  if (format == ProfileFormat::raw && (version_word & correlation_flag) != 0)
    header.unusable = "a raw profile without names, which `llvm-profdata merge --debug-info` must read first";
  return header;
}

// "main:1000:3"
bool is_sample_heading(std::string_view line) {
  const auto fields = split(trim(line), ':');
  return fields.size() >= 3 && parse_integer<uint64_t>(fields.back()) &&
         parse_integer<uint64_t>(fields[fields.size() - 2]);
}

// A text profile of counters: flags such as ":ir", and then a name, a hash, a number of counters and the counters.
std::optional<ProfileKind> kind_of_counter_text(const std::vector<std::string_view>& lines) {
  std::optional<ProfileKind> kind;
  size_t first = 0;
  for (; first < lines.size() && lines[first].starts_with(':'); ++first) {
    if (equals_but_for_case(lines[first], ":csir")) kind = ProfileKind::cs;
    if (equals_but_for_case(lines[first], ":fe")) kind = ProfileKind::frontend;
    if (equals_but_for_case(lines[first], ":ir") && !kind) kind = ProfileKind::ir;
  }
  const auto is_number = [&](size_t at) {
    return at < lines.size() && (parse_integer<uint64_t>(lines[at]) || lines[at].starts_with("0x"));
  };
  const bool has_record = !is_number(first) && is_number(first + 1) && is_number(first + 2) && is_number(first + 3);
  return kind || !has_record ? kind : ProfileKind::frontend;
}

ProfileHeader text_header(std::string_view text) {
  std::vector<std::string_view> lines;
  for (const auto line : split_lines(text)) {
    if (!trim(line).empty() && !line.starts_with('#')) lines.push_back(trim(line));
  }
  if (const auto kind = kind_of_counter_text(lines)) return {ProfileFormat::counter_text, kind};
  if (text.starts_with("---") && contains(text, "profile-version"))
    return {.unusable = "a BOLT profile in YAML; the driver takes fdata"};
  const std::string_view first = lines.empty() ? "" : lines[0];
  if (first.starts_with("PERFTEXT;")) return {ProfileFormat::perftext};
  if (looks_preaggregated(first)) return {ProfileFormat::preaggregated};
  if (looks_like_fdata(first)) return {ProfileFormat::fdata, ProfileKind::bolt};
  if (is_sample_heading(first)) return {ProfileFormat::sample, ProfileKind::sample};
  return {looks_like_perf_script(text) ? ProfileFormat::perf_script : ProfileFormat::unknown};
}

}  // namespace

std::string_view to_string(ProfileKind kind) {
  constexpr std::array names{"ir", "cs", "frontend", "sample", "bolt", "gcc"};
  return names.at(static_cast<size_t>(kind));
}

std::optional<ProfileKind> profile_kind_named(std::string_view name) {
  using enum ProfileKind;
  for (const ProfileKind kind : {ir, cs, frontend, sample, bolt, gcc}) {
    if (to_string(kind) == name) return kind;
  }
  return std::nullopt;
}

std::string_view describe(ProfileKind kind) {
  constexpr std::array names{"an IR profile",       "a context-sensitive profile",
                             "a front-end profile", "a sample profile",
                             "a BOLT profile",      "a GCC profile"};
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
                             "a GCC profile (.gcda)",
                             "GCC's list of functions (.gcno)",
                             "a GCC profile (.gccprofile)",
                             "a perf recording (perf.data)",
                             "the output of perf script",
                             "a perf recording as text (PERFTEXT)",
                             "a pre-aggregated recording"};
  return names.at(static_cast<size_t>(format));
}

ProfileHeader read_profile_header(const fs::path& file) {
  const std::string start = read_file(file, size_t{1} << 16U);
  if (start.empty()) return {ProfileFormat::empty};
  const uint64_t magic = value_at(start);
  if (magic == raw_profile_magic || magic == raw_magic_32_bit) return counter_header(ProfileFormat::raw, start);
  if (magic == indexed_magic) return counter_header(ProfileFormat::indexed, start);
  if (start.starts_with("\177ELF")) return {ProfileFormat::elf};
  if (start.starts_with("PERFILE2")) return {ProfileFormat::perf_data};
  if ((start.size() > 2 && start.compare(2, sample_magic.size(), sample_magic) == 0) || start.starts_with("adcg*704"))
    return {ProfileFormat::sample, ProfileKind::sample};
  if (magic == memory_profile_magic) return {.unusable = "a memory profile (MemProf)"};
  if (start.starts_with("CTXP")) return {.unusable = "a contextual profile"};
  if (start.starts_with("adcg")) return {ProfileFormat::gcda, ProfileKind::gcc};
  if (start.starts_with("oncg")) return {ProfileFormat::gcno};
  if (without_byte_order_mark(start).starts_with(gcov_text_mark)) return {ProfileFormat::gcov_text, ProfileKind::gcc};
  return text_header(without_byte_order_mark(start));
}

}  // namespace pgo
