#include "driver/formats/sample_text.hpp"

#include <algorithm>

#include "driver/findings/finding.hpp"

namespace pgo {

// main:900:1          a function
//  2.1: 300 f:20      line 2 has 300 samples, and calls f
//  3: g:600           g is inlined at line 3, and its own lines follow, one space deeper
ProfileCounts read_sample_text(const fs::path& file) {
  // Code without a line, or from above its function, wraps round to a huge distance.
  constexpr uint64_t farthest_real_line = 0x7FFF;
  std::map<std::pair<std::string, uint64_t>, uint64_t> lines;
  Strings functions;
  size_t line_number = 0;
  for_each_line(file, [&](std::string_view line) {
    ++line_number;
    const auto words = split_words(line);
    if (words.empty() || words[0].starts_with('!') || words[0].starts_with('#')) return;
    const size_t depth = line.find_first_not_of(' ');
    const auto without_count = [](std::string_view text) { return text.substr(0, text.rfind(':')); };
    if (depth == 0) {
      // In a context-sensitive profile: "[main:3 @ g]:600:0"
      const std::string_view name = without_count(without_count(words.back()));
      functions = {replace_all(replace_all(name, "[", ""), "]", "")};
      return;
    }
    const auto distance = parse_integer<uint64_t>(words[0].substr(0, words[0].find_first_of(".:")));
    if (!distance || words.size() < 2 || depth > functions.size()) {
      fail(codes::corrupt_profile, fmt::format("{}:{}: not a line of a sample profile", file.string(), line_number),
           "Convert the recording again.");
    }
    functions.resize(depth);
    if (const auto count = parse_integer<uint64_t>(words[1])) {
      uint64_t& sum = lines[{std::string(bare_symbol(functions.back())).append(unique_suffix(functions.back())),
                             *distance > farthest_real_line ? 0 : *distance}];
      sum = saturating_sum(sum, *count);
    } else {
      functions.emplace_back(without_count(words[1]));
    }
  });
  ProfileCounts counts;
  for (const auto& [place, count] : lines) counts.push_back({place.first, place.second, count});
  return counts;
}

Strings drop_from_sample_text(const fs::path& file, const FunctionNames& functions) {
  AtomicFile out(file);
  Strings dropped;
  size_t dropped_depth = SIZE_MAX;
  for_each_line(file, [&](std::string_view line) {
    const auto words = split_words(line);
    const size_t depth = line.find_first_not_of(' ');
    if (words.empty() || depth > dropped_depth) return;
    const bool is_inlined = depth > 0 && words.size() > 1 && !parse_integer<uint64_t>(words[1]);
    const std::string_view head = is_inlined ? words[1] : words[0];
    const std::string_view name = head.substr(0, head.find(':'));
    dropped_depth = (depth == 0 || is_inlined) && functions.includes(name) ? depth : SIZE_MAX;
    if (dropped_depth == SIZE_MAX)
      out.write(fmt::format("{}\n", line));
    else
      dropped.emplace_back(name);
  });
  out.commit();
  return dropped;
}

size_t drop_garbled_functions(const fs::path& file) {
  const auto ends_in_count = [](std::string_view word) {
    return parse_integer<uint64_t>(word.substr(word.rfind(':') + 1)).has_value();
  };
  AtomicFile out(file);
  size_t dropped = 0;
  size_t dropped_depth = SIZE_MAX;
  for_each_line(file, [&](std::string_view line) {
    const auto words = split_words(line);
    const size_t depth = line.find_first_not_of(' ');
    if (words.empty() || depth > dropped_depth) return;
    const bool is_nested = depth > 0 && words[0].ends_with(':');
    const bool is_header = depth == 0 && std::ranges::count(words[0], ':') >= 2;
    // What follows a stray line break is neither.
    if (!is_nested && !is_header) return;
    const auto is_control = [](unsigned char byte) { return byte < ' '; };
    const bool is_sound = std::ranges::none_of(line, is_control) &&
                          (is_header ? ends_in_count(line)
                                     : words.size() > 1 && std::all_of(words.begin() + 1, words.end(), ends_in_count));
    dropped_depth = is_sound ? SIZE_MAX : depth;
    if (is_sound)
      out.write(fmt::format("{}\n", line));
    else
      ++dropped;
  });
  out.commit();
  return dropped;
}

}  // namespace pgo
