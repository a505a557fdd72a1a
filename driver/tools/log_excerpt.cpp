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

constexpr const char* binary_output = "(binary output, which is only in the log)";

// Text has no control characters but those that lay it out or colour it.
bool has_control_character(std::string_view line) {
  constexpr std::string_view harmless = "\t\r\f\b\a\x1b";
  return std::ranges::any_of(
      line, [&](char c) { return static_cast<unsigned char>(c) < ' ' && harmless.find(c) == std::string_view::npos; });
}

// Among binary data, a few printable bytes in a row are chance.
bool is_plain_message(std::string_view line) {
  constexpr size_t shortest = 12;
  return line.size() >= shortest && std::ranges::all_of(line, [](unsigned char c) { return std::isprint(c) != 0; });
}

// "[12/40] Building ..."
bool is_ninja_status(std::string_view line) { return line.starts_with('[') && contains(line.substr(0, 16), "/"); }

}  // namespace

std::string log_excerpt(const fs::path& log) {
  if (!is_file(log)) return {};
  // GNU ld names the cause in lines that do not have the word "error".
  const Strings marks{"error:",
                      "Error:",
                      "CMake Error",
                      "-ERROR",
                      "FAILED: ",
                      "Assertion",
                      "PLEASE submit",
                      "***Failed",
                      ": undefined reference to ",
                      ": multiple definition of ",
                      "ld: cannot find "};
  Strings from_error;
  bool after_failed_step = false;
  bool is_binary = false;
  for_each_line(log, [&](std::string_view line) { is_binary = is_binary || has_control_character(line); });
  std::deque<std::string> last;
  for_each_line(log, [&](std::string_view raw_line) {
    if (from_error.size() == excerpt_lines || trim(raw_line).empty()) return;
    // Ninja repeats the step's command, which would push the error out of sight.
    const bool is_command = std::exchange(after_failed_step, raw_line.starts_with("FAILED: "));
    if (is_command && raw_line.size() > line_width) return;
    const std::string line =
        is_binary && !is_plain_message(raw_line) ? binary_output : shorten(printable(raw_line), line_width);
    if (line == binary_output && !last.empty() && last.back() == line) return;
    if (from_error.empty() ? has_mark(raw_line, marks) : !is_ninja_status(line)) from_error.push_back(line);
    last.push_back(line);
    if (last.size() > excerpt_lines) last.pop_front();
  });
  return join(from_error.empty() ? Strings(last.begin(), last.end()) : from_error, "\n");
}

bool is_runaway_log(const fs::path& log) {
  constexpr uintmax_t suspicious_size = uintmax_t{32} << 20U;
  constexpr size_t tail_size = 65536;
  // This allows for the partial lines at both ends of the tail.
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

Strings missing_files_in(const fs::path& log) {
  return log_lines_with(
      log, {"No rule to make", "no known rule", "cannot find", "unable to find", "o such file", "not found"});
}

}  // namespace pgo
