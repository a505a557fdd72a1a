#include "driver/formats/fdata.hpp"

#include <algorithm>

#include "driver/findings/finding.hpp"

namespace pgo {
namespace {

// "1 main 2c": a kind, a symbol and an offset.
struct Place {
  std::string_view symbol;  // with its kind in front
  uint64_t offset = 0;

  bool is_code() const { return symbol[0] == '1' || symbol[0] == '2'; }
  bool is_memory() const { return symbol[0] >= '3'; }
  std::string_view name() const { return symbol.substr(2); }
};

// A branch has two places and two counts, a memory event two places and one count, a sample one of each.
struct Record {
  Place from;
  Place to;
  uint64_t mispredicted = 0;
  uint64_t count = 0;
};

std::string_view take_field(std::string_view& line) {
  size_t end = line.find(' ');
  while (end != std::string_view::npos && end > 0 && line[end - 1] == '\\') end = line.find(' ', end + 1);
  const std::string_view field = line.substr(0, end);
  line.remove_prefix(end == std::string_view::npos ? line.size() : end + 1);
  return field;
}

bool take_number(std::string_view& line, uint64_t& value, int base = 10) {
  const auto number = parse_integer<uint64_t>(take_field(line), base);
  value = number.value_or(0);
  return number.has_value();
}

bool take_place(std::string_view& line, Place& place) {
  const std::string_view start = line;
  const std::string_view kind = take_field(line);
  const std::string_view name = take_field(line);
  if (kind.size() != 1 || kind[0] < '0' || kind[0] > '5' || name.empty()) return false;
  place.symbol = start.substr(0, 2 + name.size());
  return take_number(line, place.offset, 16);
}

std::optional<Record> parse_record(std::string_view line, bool samples) {
  Record record;
  if (!take_place(line, record.from)) return std::nullopt;
  if ((!samples || record.from.is_memory()) && !take_place(line, record.to)) return std::nullopt;
  if (!samples && !record.from.is_memory() && !take_number(line, record.mispredicted)) return std::nullopt;
  if (!take_number(line, record.count) || !line.empty()) return std::nullopt;
  return record;
}

bool is_header(std::string_view line) { return line == "boltedcollection" || line.starts_with("no_lbr"); }

// Returns the header lines.
std::string for_each_record(const fs::path& file, const std::function<void(const Record&)>& visit) {
  size_t line_number = 0;
  const auto damaged = [&](std::string_view problem) {
    fail(
        codes::corrupt_profile, fmt::format("{}:{}: {}", file.string(), line_number, problem),
        "The program was probably stopped, or the disk filled, while this file was written. Drop it, and train again.");
  };
  std::string header;
  bool in_header = true;
  bool samples = false;
  const bool whole = for_each_line(file, [&](std::string_view line) {
    if (++line_number == 1) line = without_byte_order_mark(line);
    if (line.empty()) return;
    in_header = in_header && is_header(line);
    if (in_header) {
      header.append(line).append("\n");
      samples = samples || line.starts_with("no_lbr");
    } else if (const auto record = parse_record(line, samples); !record) {
      damaged(fmt::format("not a record of a BOLT profile: \"{}\"", shorten(printable(line), 80)));
    } else if (record->count >= absurd_count) {
      damaged("the count is larger than any run can reach");
    } else {
      visit(*record);
    }
  });
  if (!whole) damaged("the file ends in the middle of a line");
  return header;
}

}  // namespace

bool looks_like_fdata(std::string_view first_line) {
  Place place;
  return is_header(first_line) || take_place(first_line, place);
}

ProfileCounts read_fdata_counts(const fs::path& file) {
  TextMap<uint64_t> sums;
  for_each_record(file, [&](const Record& record) {
    if (!record.from.is_code()) return;
    auto entry = sums.find(record.from.name());
    if (entry == sums.end()) entry = sums.emplace(record.from.name(), 0).first;
    entry->second = saturating_sum(entry->second, record.count);
  });
  ProfileCounts counts;
  counts.reserve(sums.size());
  while (!sums.empty()) {
    auto entry = sums.extract(sums.begin());
    counts.push_back({std::move(entry.key()), 0, entry.mapped()});
  }
  return counts;
}

size_t FdataSum::KeyHash::operator()(const Key& key) const {
  uint64_t hash = 0;
  for (const uint64_t part : key) hash = (hash ^ (hash >> 29U) ^ part) * 0x9E3779B97F4A7C15;
  return hash;
}

uint64_t FdataSum::number_of(std::string_view symbol) {
  const auto known = symbols_.find(symbol);
  return known != symbols_.end() ? known->second : symbols_.emplace(symbol, symbols_.size()).first->second;
}

uint64_t FdataSum::add(const fs::path& file, uint64_t weight) {
  uint64_t total = 0;
  const std::string header = for_each_record(file, [&](const Record& record) {
    // No optimization that the driver asks for reads memory events.
    if (record.from.is_memory() || record.count == 0) return;
    Counts& counts =
        records_[{number_of(record.from.symbol), record.from.offset, number_of(record.to.symbol), record.to.offset}];
    counts.mispredicted = saturating_sum(counts.mispredicted, record.mispredicted * weight);
    counts.taken = saturating_sum(counts.taken, record.count * weight);
    total = saturating_sum(total, record.count);
  });
  if (total == 0) return 0;
  if (header_.value_or(header) != header) {
    fail(codes::wrong_profile_kind,
         fmt::format("{} was recorded in another way than the files before it", file.string()),
         "Profiles of branches, of plain samples and of a BOLTed binary cannot be mixed. Use one kind.");
  }
  header_ = header;
  return total;
}

void FdataSum::write(const fs::path& file) const {
  std::vector<std::pair<std::string_view, uint64_t>> names(symbols_.begin(), symbols_.end());
  std::ranges::sort(names);
  std::vector<uint64_t> rank(names.size());
  for (size_t i = 0; i < names.size(); ++i) rank[names[i].second] = i;

  std::vector<std::pair<Key, const Counts*>> sorted;
  sorted.reserve(records_.size());
  for (const auto& [key, counts] : records_)
    sorted.emplace_back(Key{rank[key[0]], key[1], rank[key[2]], key[3]}, &counts);
  std::ranges::sort(sorted);

  AtomicFile out(file);
  out.write(header_.value_or(""));
  for (const auto& [key, counts] : sorted) {
    const std::string_view from = names[key[0]].first;
    const std::string_view to = names[key[2]].first;
    out.write(to.empty() ? fmt::format("{} {:x} {}\n", from, key[1], counts->taken)
                         : fmt::format("{} {:x} {} {:x} {} {}\n", from, key[1], to, key[3], counts->mispredicted,
                                       counts->taken));
  }
  out.commit();
}

}  // namespace pgo
