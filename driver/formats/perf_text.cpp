#include "driver/formats/perf_text.hpp"

#include <algorithm>
#include <fstream>

#include "driver/findings/finding.hpp"
#include "driver/util/interrupt.hpp"

namespace pgo {
namespace {

constexpr size_t header_width = 132;

std::optional<uint64_t> parse_address(std::string_view text) {
  return parse_integer<uint64_t>(text.substr(text.starts_with("0x") ? 2 : 0), 16);
}

// "77" or "77/78"
std::optional<uint32_t> parse_pid(std::string_view text) {
  return parse_integer<uint32_t>(text.substr(0, text.find_first_of("/:")));
}

// "0x1805/0x17bb/P/-/-/0", or with "(file)" after each address.
std::optional<Branch> parse_branch(std::string_view word) {
  const size_t second = word.find("/0x");
  if (!word.starts_with("0x") || second == std::string_view::npos) return std::nullopt;
  const auto address_at = [](std::string_view text) { return parse_address(text.substr(0, text.find_first_of("/("))); };
  const auto from = address_at(word);
  const auto to = address_at(word.substr(second + 1));
  if (!from || !to) return std::nullopt;
  return Branch{*from, *to};
}

// People choose their own -F fields, so lines are read by the shape of their words.
class ScriptReader {
 public:
  ScriptReader(const SampleVisitor& visit, bool has_order) : visit_(visit), has_order_(has_order) {}

  void read_build_id(std::string_view line) {
    const size_t space = line.find(' ');
    if (space > 0 && space != std::string_view::npos)
      spaces_.add_build_id(std::string(trim(line.substr(space))), std::string(line.substr(0, space)));
  }

  // Returns false for a line that is no PERF_RECORD.
  bool read_change(std::string_view line) {
    ++line_number_;
    const size_t at = line.find("PERF_RECORD_");
    if (at == std::string_view::npos) return false;
    line.remove_prefix(at);
    if (line.starts_with("PERF_RECORD_MMAP")) {
      read_mapping(line);
    } else if (line.starts_with("PERF_RECORD_FORK")) {
      const auto child = split(between(line, "(", ")"), ':');
      const uint32_t pid = parse_pid(child.front()).value_or(0);
      spaces_.fork(pid, parse_pid(between(line, "):(", ")")).value_or(0), line_number_);
      // perf's default fields name the thread, not the process.
      if (const auto thread = parse_pid(child.back()); thread && thread != pid) process_of_[*thread] = pid;
    } else if (line.starts_with("PERF_RECORD_COMM exec")) {
      spaces_.exec(parse_pid(line.substr(line.rfind(':') + 1)).value_or(0), line_number_);
    }
    return true;
  }

  void read_sample(std::string_view line) {
    throw_if_interrupted();
    auto words = split_words(line);
    if (words.empty() || words[0].starts_with('#')) return;
    sample_.branches.clear();
    for (const auto word : words) {
      if (const auto branch = parse_branch(word)) sample_.branches.push_back(*branch);
    }
    words.erase(std::ranges::find_if(words, [](auto word) { return parse_branch(word).has_value(); }), words.end());
    // With call chains, the address is on the first of the indented lines that follow.
    const bool is_frame = line.starts_with('\t');
    if (is_frame && !std::exchange(awaits_address_, false)) return;
    const auto address = is_frame ? words.begin() : read_heading(words);
    sample_.address = address == words.end() ? 0 : parse_address(*address).value_or(0);
    awaits_address_ = sample_.address == 0 && sample_.branches.empty();
    if (awaits_address_) return;
    if (sample_.address == 0) sample_.address = sample_.branches[0].to;
    visit_(spaces_, sample_);
  }

 private:
  using Words = std::vector<std::string_view>;

  // "PERF_RECORD_MMAP2 77/77: [0x5000(0x1000) @ 0 08:01 12 0]: r-xp /x/app"
  void read_mapping(std::string_view line) {
    const auto words = split_words(line);
    const auto place = split_words(between(line, " @ ", "]"));
    const std::string_view rest = between(line, "]: ", "\n");
    const auto start = parse_address(between(line, "[", "("));
    const auto size = parse_address(between(line, "(", ")"));
    if (words.size() < 2 || place.empty() || !start || !size || !contains(rest.substr(0, rest.find(' ')), "x")) return;
    spaces_.map(parse_pid(words[1]).value_or(0),
                {*start, *size, parse_address(place[0]).value_or(0), line_number_,
                 std::string(between(rest, " ", "\n")), std::string(between(place.back(), "<", ">"))});
  }

  // Takes the pid and the time, and returns the word that holds the address, if any does.
  Words::iterator read_heading(Words& words) {
    sample_.time = has_order_ ? line_number_ : AddressSpaces::any_time;
    auto address = std::find_if(words.rbegin(), words.rend(), [](auto word) { return word.ends_with(':'); }).base();
    if (address == words.begin() && !words.empty()) {
      // "pid address", or either alone.
      const auto first = parse_pid(words[0]);
      if (first && (spaces_.knows(*first) || (words.size() > 1 && parse_address(words[1])))) ++address;
    }
    const auto pid = std::find_if(words.begin(), address, [](auto word) { return parse_pid(word).has_value(); });
    sample_.pid = pid == address ? UINT32_MAX : parse_pid(*pid).value_or(0);
    if (const auto process = process_of_.find(sample_.pid); process != process_of_.end() && !spaces_.knows(sample_.pid))
      sample_.pid = process->second;
    return address;
  }

  const SampleVisitor& visit_;
  bool has_order_;
  AddressSpaces spaces_;
  std::map<uint32_t, uint32_t> process_of_;
  Sample sample_;
  uint64_t line_number_ = 0;
  bool awaits_address_ = false;
};

struct Span {
  uint64_t offset = 0;
  uint64_t size = 0;
};

// Nothing unless the sizes add up to the file's.
std::optional<std::map<std::string, Span>> parse_header(std::string_view header, int base, uint64_t file_size) {
  std::map<std::string, Span> sections;
  uint64_t offset = header.size() + 1;
  for (const auto field : split(header.substr(header.find(';') + 1), ';')) {
    const auto parts = split(trim(field), '=');
    if (parts[0].empty()) continue;
    const auto size = parse_integer<uint64_t>(parts.back(), base);
    if (!size || *size > file_size) return std::nullopt;
    sections[parts[0] == "BUILDID" ? "BUILDIDS" : std::string(parts[0])] = {offset, *size};
    offset += *size;
  }
  if (offset != file_size) return std::nullopt;
  return sections;
}

}  // namespace

bool looks_like_perf_script(std::string_view start) {
  const auto words = split_words(start);
  return contains(start, "PERF_RECORD_") || contains(start, " cpu-clock") || contains(start, " cycles:") ||
         std::ranges::any_of(words, [](auto word) { return parse_branch(word).has_value(); });
}

void read_perf_script(const fs::path& file, const SampleVisitor& visit, std::string_view build_ids) {
  ScriptReader reader(visit, true);
  for (const auto line : split_lines(build_ids)) reader.read_build_id(line);
  bool has_mappings = false;
  const bool whole = for_each_line(file, [&](std::string_view line) {
    has_mappings = has_mappings || contains(line, "PERF_RECORD_MMAP");
    if (!reader.read_change(line)) reader.read_sample(line);
  });
  if (!whole)
    fail(codes::corrupt_profile, fmt::format("{} ends in the middle of a line", file.string()),
         "Write it again with perf script.");
  if (has_mappings) return;
  fail(codes::corrupt_profile, fmt::format("{} has no mmap events, so its addresses mean nothing", file.string()),
       "Add --show-mmap-events --show-task-events to perf script, or give the perf.data itself.");
}

void read_perftext(const fs::path& file, const SampleVisitor& visit) {
  const std::string start = read_file(file, 4 * header_width);
  const std::string_view header = std::string_view(start).substr(0, start.find('\n'));
  // Sizes are hexadecimal; an earlier form of the format had them decimal.
  auto sections = parse_header(header, 16, fs::file_size(file));
  if (!sections) sections = parse_header(header, 10, fs::file_size(file));
  if (!sections) {
    fail(codes::corrupt_profile, fmt::format("{} is not as long as its PERFTEXT header says", file.string()),
         "It was cut short, or its line endings were changed. Copy it again, as a binary file.");
  }
  ScriptReader reader(visit, false);
  std::ifstream in(file, std::ios::binary);
  const auto read_section = [&](const std::string& key, const std::function<void(std::string_view)>& read) {
    const Span span = (*sections)[key];
    in.clear();
    in.seekg(static_cast<std::streamoff>(span.offset));
    std::string line;
    for (uint64_t at = 0; at < span.size && std::getline(in, line); at += line.size() + 1) read(line);
  };
  read_section("BUILDIDS", [&](std::string_view line) { reader.read_build_id(line); });
  for (const char* key : {"TASK", "MMAP"}) read_section(key, [&](std::string_view line) { reader.read_change(line); });
  read_section("MAIN", [&](std::string_view line) { reader.read_sample(line); });
}

void write_perftext(const fs::path& file, const std::vector<std::pair<std::string, fs::path>>& sections) {
  std::string header = "PERFTEXT;";
  for (const auto& [key, text] : sections) header += fmt::format("{}={:x};", key, fs::file_size(text));
  AtomicFile out(file);
  out.write(fmt::format("{:<{}}\n", header, header_width));
  for (const auto& [key, text] : sections) for_each_block(text, [&](std::string_view block) { out.write(block); });
  out.commit();
}

}  // namespace pgo
