#include "driver/tools/log_excerpt.hpp"

#include <algorithm>
#include <cctype>
#include <deque>
#include <set>

namespace pgo {
namespace {

constexpr size_t excerpt_lines = 14;
constexpr size_t line_width = 240;

bool has_mark(std::string_view line, const Strings& marks) {
  return std::ranges::any_of(marks, [&](const auto& mark) { return contains(line, mark); });
}

// "[12/40] Building ..."
bool is_ninja_status(std::string_view line) { return line.starts_with('[') && contains(line.substr(0, 16), "/"); }

}  // namespace

std::string log_excerpt(const fs::path& log) {
  if (!is_file(log)) return {};
  const Strings marks{"error:",   "Error:",    "CMake Error",   "-ERROR",
                      "FAILED: ", "Assertion", "PLEASE submit", "***Failed"};
  Strings from_error;
  std::deque<std::string> last;
  for_each_line(log, [&](std::string_view raw_line) {
    if (from_error.size() == excerpt_lines || trim(raw_line).empty()) return;
    const std::string line = shorten(printable(raw_line), line_width);
    if (from_error.empty() ? has_mark(raw_line, marks) : !is_ninja_status(line)) from_error.push_back(line);
    last.push_back(line);
    if (last.size() > excerpt_lines) last.pop_front();
  });
  return join(from_error.empty() ? Strings(last.begin(), last.end()) : from_error, "\n");
}

bool is_runaway_log(const fs::path& log) {
  constexpr uintmax_t suspicious_size = uintmax_t{32} << 20U;
  constexpr size_t tail_size = 65536;
  // The tail begins and ends in the middle of a line.
  constexpr size_t most_distinct_lines = 6;
  std::error_code missing;
  if (fs::file_size(log, missing) < suspicious_size || missing) return false;
  std::string tail = read_tail(log, tail_size);
  std::erase_if(tail, [](unsigned char c) { return std::isxdigit(c) != 0; });
  const auto lines = split_lines(tail);
  return lines.size() > 100 && std::set(lines.begin(), lines.end()).size() <= most_distinct_lines;
}

Strings log_lines_with(const fs::path& log, const Strings& marks, size_t limit) {
  Strings lines;
  if (!is_file(log)) return lines;
  for_each_line(log, [&](std::string_view line) {
    if (lines.size() < limit && has_mark(line, marks)) add_once(lines, printable(line));
  });
  return lines;
}

}  // namespace pgo
