// Splitting, joining and wording of text.
#pragma once

#include <fmt/format.h>

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pgo {

using Strings = std::vector<std::string>;

std::string_view trim(std::string_view text);
std::string_view without_byte_order_mark(std::string_view text);
bool contains(std::string_view text, std::string_view part);
bool equals_but_for_case(std::string_view a, std::string_view b);
// From the first `before` to the next `after` or the end; empty without a `before`.
std::string_view between(std::string_view text, std::string_view before, std::string_view after);
bool has(const Strings& list, std::string_view item);
void append(Strings& list, const Strings& more);
Strings concatenated(std::initializer_list<Strings> parts);
void add_once(Strings& list, const std::string& item);

// The views point into `text`.
std::vector<std::string_view> split(std::string_view text, char separator);
std::vector<std::string_view> split_lines(std::string_view text);
std::vector<std::string_view> split_words(std::string_view text);

std::string join(const Strings& parts, std::string_view separator);
// "a, b, c and 12 more"
std::string join_some(const Strings& parts, size_t limit = 5);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
// Cuts at a character boundary and adds "...".
std::string shorten(std::string_view text, size_t limit);
// Drops terminal escapes and control characters, so that a log cannot repaint the screen.
std::string printable(std::string_view text);

// The candidate that `word` is most likely a slip for.
std::optional<std::string> nearest(std::string_view word, const Strings& candidates);
// "Did you mean ...?", or else the list of choices.
std::string suggest(std::string_view word, const Strings& candidates);

std::string format_seconds(double seconds);
std::string format_bytes(uint64_t bytes);
std::string format_count(uint64_t count);
std::string format_percent(double share);
// "1 file", "2 files"
std::string counted(uint64_t count, std::string_view noun);

// All of `text` must be the number.
template <typename Integer>
std::optional<Integer> parse_integer(std::string_view text, int base = 10) {
  Integer value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return value;
}
std::optional<double> parse_real(std::string_view text);

}  // namespace pgo
