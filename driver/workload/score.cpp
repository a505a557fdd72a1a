#include "driver/workload/score.hpp"

#include "driver/util/pattern.hpp"

namespace pgo {

bool check_pattern(const Fields& fields, std::string_view key, const std::string& text) {
  const Pattern pattern(text);
  if (pattern.problem().empty()) return true;
  fields.complain(key, "is not a regular expression: " + pattern.problem(),
                  "Put a backslash before special characters. There are no lookaheads and no back-references.");
  return false;
}

std::optional<Score> read_score(const Fields& stage) {
  if (!stage.has("score")) return std::nullopt;
  const Fields fields = stage.object("score", "score");
  Score score{fields.literal("pattern").value_or(""), fields.boolean("higher_is_better").value_or(true)};
  constexpr const char* example = R"(Put the figure in parentheses, as in "([0-9.]+) requests/s".)";
  if (!fields.require("pattern", example)) return score;
  if (check_pattern(fields, "pattern", score.pattern) && Pattern(score.pattern).groups() == 0)
    fields.complain("pattern", "has no group", example);
  return score;
}

std::optional<double> find_score(const Paths& files, const std::string& pattern) {
  const Pattern expression(pattern);
  std::optional<double> score;
  for (const auto& file : files) {
    if (!is_file(file)) continue;
    for_each_line(file, [&](std::string_view line) {
      const auto match = expression.find(line);
      if (match.empty()) return;
      // Commas are taken to separate thousands.
      const auto figure = parse_real(replace_all(trim(match[1]), ",", ""));
      if (figure && *figure > 0) score = figure;
    });
  }
  return score;
}

std::string without_score_lines(std::string_view text, const std::string& pattern) {
  const Pattern expression(pattern);
  std::string rest;
  for (const auto line : split_lines(text)) {
    if (!expression.is_in(line)) rest.append(line).append("\n");
  }
  return rest;
}

}  // namespace pgo
