#include "driver/export/likeness.hpp"

#include <algorithm>
#include <ranges>

#include "driver/findings/finding.hpp"
#include "driver/formats/gcov.hpp"

namespace pgo {
namespace {

constexpr double least_overlap = 0.99;

// By a function's name and hash, and then by counter.
using CountersByFunction = std::map<std::string, std::vector<double>>;

// A record is a name, a hash, the number of counters and the counters. An empty line ends it.
CountersByFunction clang_counters(const fs::path& file) {
  CountersByFunction all;
  Strings head;
  for_each_line(file, [&](std::string_view line) {
    if (line.empty()) head.clear();
    if (line.empty() || line.starts_with(':')) return;
    if (head.size() < 3) {
      head.emplace_back(line);
      return;
    }
    std::vector<double>& counters = all[head[0] + " " + head[1]];
    if (counters.size() < parse_integer<size_t>(head[2]).value_or(0)) counters.push_back(parse_real(line).value_or(0));
  });
  return all;
}

// The branches' counters have the lowest tag.
CountersByFunction gcc_counters(const fs::path& file) {
  CountersByFunction all;
  for (const auto& [object, functions] : GcovProfile::load(file).objects) {
    for (const auto& function : functions) {
      if (function.counters.empty()) continue;
      const std::vector<uint64_t>& counts = function.counters.begin()->second;
      all[fmt::format("{} {} {}", object, function.name, function.flow_checksum)] = {counts.begin(), counts.end()};
    }
  }
  return all;
}

double total_of(const CountersByFunction& all) {
  double total = 0;
  for (const double count : all | std::views::values | std::views::join) total += count;
  return total;
}

double overlap_of(const CountersByFunction& a, const CountersByFunction& b) {
  const double total_a = total_of(a);
  const double total_b = total_of(b);
  double overlap = 0;
  for (const auto& [function, counts] : b) {
    // However little a new or changed function counts, it would go without a profile.
    if (!a.contains(function)) return 0;
    const std::vector<double>& others = a.at(function);
    for (size_t i = 0; i < std::min(counts.size(), others.size()); ++i)
      overlap += std::min(others[i] / total_a, counts[i] / total_b);
  }
  return overlap;
}

// BOLT's counts follow from the compiler's, so it is enough that the code is the same.
std::set<std::string> code_in_layout(const fs::path& file) {
  std::set<std::string> hashes;
  for_each_line(file, [&](std::string_view line) {
    if (line.starts_with("    hash:")) hashes.emplace(line);
  });
  return hashes;
}

// They follow from the counts.
std::string without_thresholds(std::string text) {
  for (const std::string_view option : {"-profile-summary-hot-count=", "-profile-summary-cold-count="}) {
    for (size_t at = text.find(option); at != std::string::npos; at = text.find(option, at))
      text.erase(at, text.find_first_not_of("0123456789", at + option.size()) - at);
  }
  return text;
}

}  // namespace

bool are_alike(const fs::path& earlier, const fs::path& later) {
  if (later.extension() == ".proftext")
    return overlap_of(clang_counters(earlier), clang_counters(later)) >= least_overlap;
  if (later.extension() == gcov_text_ending)
    return overlap_of(gcc_counters(earlier), gcc_counters(later)) >= least_overlap;
  if (later.extension() == ".yaml" && !glob_files(later.parent_path(), "counters.*").empty())
    return std::ranges::includes(code_in_layout(earlier), code_in_layout(later));
  return without_thresholds(replace_all(read_file(earlier), "\r\n", "\n")) == without_thresholds(read_file(later));
}

}  // namespace pgo
