#include "driver/formats/sample_tally.hpp"

#include <algorithm>

#include "driver/findings/finding.hpp"

namespace pgo {
namespace {

// Old perf pads short ids with zeros, and every perf cuts long ones.
bool is_same_id(std::string_view a, std::string_view b) {
  return !a.empty() && !b.empty() && (a.starts_with(b) || b.starts_with(a));
}

// How many addresses a kind of record has before its count; 0 if there is no such kind.
size_t places_in_record(std::string_view kind) {
  if (kind == "S") return 1;
  if (kind == "T" || kind == "R") return 3;
  return kind.size() == 1 && contains("BFfr", kind) ? 2 : 0;
}

}  // namespace

bool looks_preaggregated(std::string_view first_line) {
  const auto words = split_words(first_line);
  if (words.size() == 2 && words[0] == "E") return true;
  const size_t places = words.empty() ? 0 : places_in_record(words[0]);
  return places > 0 && words.size() > places + 1 && parse_integer<uint64_t>(words[places + 1]);
}

SampleTally::SampleTally(const Paths& binaries) {
  for (const auto& file : binaries) {
    auto facts = read_elf(file);
    if (!facts || !facts->linked)
      fail(codes::wrong_binary, file.string() + " is not an ELF program or library",
           "Name the binary that was recorded.");
    binaries_.push_back({file, std::move(*facts)});
  }
}

BinarySamples* SampleTally::owner_of(const Mapping& mapping, const std::string& build_id) {
  for (auto& binary : binaries_) {
    if (is_same_id(build_id, binary.facts.build_id)) return &binary;
    if (!build_id.empty() || fs::path(mapping.file).filename() != binary.file.filename()) continue;
    binary.matched_by_name = true;
    return &binary;
  }
  return nullptr;
}

uint64_t SampleTally::add(const AddressSpaces& spaces, const Sample& sample, uint64_t weight) {
  const Mapping* mapping = nullptr;
  BinarySamples* owner = nullptr;
  const auto locate = [&](uint64_t address) -> Place {
    if (mapping == nullptr || !mapping->holds(address)) {
      mapping = spaces.find(sample.pid, sample.time, address);
      owner = mapping == nullptr ? nullptr : owner_of(*mapping, spaces.build_id_of(*mapping));
    }
    if (owner == nullptr) return {};
    owner->largest_weight = std::max(owner->largest_weight, weight);
    return {owner, owner->facts.address_of(address - mapping->start + mapping->file_offset)};
  };

  const uint64_t before = observations();
  const Place sampled = locate(sample.address);
  if (mapping != nullptr) {
    SeenFile& seen = seen_files_[mapping->file];
    if (seen.samples++ == 0) seen.build_id = spaces.build_id_of(*mapping);
  }
  if (sampled.address != 0 && sample.branches.empty()) {
    sampled.binary->addresses[sampled.address] += weight;
    ++sampled.binary->observations;
  }
  Place run_end;
  for (const auto& branch : sample.branches) {
    has_branches_ = true;
    const Place to = locate(branch.to);
    const Place from = locate(branch.from);
    if (to.address != 0) {
      const bool has_run = run_end.binary == to.binary && run_end.address >= to.address;
      to.binary->traces[{from.binary == to.binary ? from.address : 0, to.address, has_run ? run_end.address : 0}] +=
          weight;
      ++to.binary->observations;
    }
    if (from.address != 0 && from.binary != to.binary) from.binary->traces[{from.address, 0, 0}] += weight;
    run_end = from;
  }
  return observations() - before;
}

// "1a2b", "X:1a2b" for a place outside, or "<build id>:1a2b".
SampleTally::Place SampleTally::parse_place(std::string_view word) {
  const size_t colon = word.find(':');
  const auto address = parse_integer<uint64_t>(word.substr(colon + 1), 16);
  const std::string id(word.substr(0, colon == std::string_view::npos ? 0 : colon));
  if (!address || *address >= UINT64_MAX - 3 || id == "X") return {};
  SeenFile& seen = seen_files_[id.empty() ? "(unnamed)" : id];
  seen = {id, seen.samples + 1};
  for (auto& binary : binaries_) {
    if (!id.empty() && !is_same_id(id, binary.facts.build_id)) continue;
    const auto is_code = [&](const ElfSegment& segment) {
      return segment.executable && *address - segment.address < segment.file_size;
    };
    binary.matched_by_name = binary.matched_by_name || id.empty();
    return std::ranges::any_of(binary.facts.segments, is_code) ? Place{&binary, *address} : Place{};
  }
  return {};
}

bool SampleTally::add_preaggregated_record(const std::vector<std::string_view>& words) {
  const size_t places = places_in_record(words[0]);
  const auto count =
      places > 0 && words.size() > places + 1 ? parse_integer<uint64_t>(words[places + 1]) : std::nullopt;
  if (!count) return false;
  std::array<Place, 3> at;
  for (size_t i = 0; i < places; ++i) at.at(i) = parse_place(words[i + 1]);
  has_branches_ = has_branches_ || places > 1;
  BinarySamples* binary = at[1].binary != nullptr ? at[1].binary : at[0].binary;
  if (binary == nullptr) return true;
  const auto own = [&](size_t i) { return at.at(i).binary == binary ? at.at(i).address : 0; };
  if (places == 1)
    binary->addresses[own(0)] += *count;
  else if (!contains("Ffr", words[0]))
    binary->traces[{own(0), own(1), own(2)}] += *count;
  else if (own(0) != 0 && own(1) >= own(0))
    binary->runs[{words[0] == "F" ? 0U : 1U, own(0), own(1)}] += *count;
  binary->observations += *count;
  return true;
}

void SampleTally::add_preaggregated(const fs::path& file) {
  size_t line_number = 0;
  const auto damaged = [&] {
    fail(codes::corrupt_profile, fmt::format("{}:{}: not a whole pre-aggregated record", file.string(), line_number),
         "Make the file again.");
  };
  const bool whole = for_each_line(file, [&](std::string_view line) {
    ++line_number;
    const auto words = split_words(without_byte_order_mark(line));
    if (!words.empty() && words[0] != "E" && !add_preaggregated_record(words)) damaged();
  });
  if (!whole) damaged();
}

uint64_t SampleTally::observations() const {
  uint64_t total = 0;
  for (const auto& binary : binaries_) total += binary.observations;
  return total;
}

double SampleTally::unseen_share() const {
  double once = 0;
  for (const auto& binary : binaries_) {
    const auto is_single = [&](const auto& entry) { return entry.second <= binary.largest_weight; };
    once += static_cast<double>(std::ranges::count_if(binary.traces, is_single) +
                                std::ranges::count_if(binary.addresses, is_single));
  }
  return observations() == 0 ? 1 : once / static_cast<double>(observations());
}

}  // namespace pgo
