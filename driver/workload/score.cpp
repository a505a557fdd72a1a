#include "driver/workload/score.hpp"

#include <regex>

namespace pgo {
namespace {

// std::regex recurses on each character, so a long line would overflow the stack.
constexpr size_t longest_line = 2000;

std::optional<std::string> figure_in(std::string_view line, const std::regex& pattern) {
  const std::string text(line.substr(0, longest_line));
  std::smatch match;
  return std::regex_search(text, match, pattern) ? std::optional(match.str(1)) : std::nullopt;
}

}  // namespace

std::optional<Score> read_score(const Fields& stage) {
  if (!stage.has("score")) return std::nullopt;
  const Fields fields = stage.object("score", "score");
  Score score{fields.literal("pattern").value_or(""), fields.boolean("higher_is_better").value_or(true)};
  constexpr const char* example = R"(Put the figure in parentheses, as in "([0-9.]+) requests/s".)";
  if (!fields.require("pattern", example)) return score;
  try {
    if (std::regex(score.pattern).mark_count() == 0) fields.complain("pattern", "has no group", example);
  } catch (const std::regex_error& problem) {
    fields.complain("pattern", fmt::format("is not a regular expression: {}", problem.what()), example);
  }
  return score;
}

std::optional<double> find_score(const Paths& files, const std::string& pattern) {
  const std::regex expression(pattern);
  std::optional<double> score;
  for (const auto& file : files) {
    if (!is_file(file)) continue;
    for_each_line(file, [&](std::string_view line) {
      // Commas are taken to separate thousands.
      const auto figure = parse_real(replace_all(trim(figure_in(line, expression).value_or("")), ",", ""));
      if (figure && *figure > 0) score = figure;
    });
  }
  return score;
}

std::string without_score_lines(std::string_view text, const std::string& pattern) {
  const std::regex expression(pattern);
  std::string rest;
  for (const auto line : split_lines(text)) {
    if (!figure_in(line, expression)) rest.append(line).append("\n");
  }
  return rest;
}

}  // namespace pgo
