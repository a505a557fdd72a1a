// A figure that a workload prints about its own speed, such as requests a second.
#pragma once

#include "driver/recipe/fields.hpp"

namespace pgo {

struct Score {
  std::string pattern;  // a regular expression whose first group is the figure
  bool higher_is_better = true;
};

// Complains, and returns false, unless the text of the key is a regular expression.
bool check_pattern(const Fields& fields, std::string_view key, const std::string& text);

// The "score" key of a stage.
std::optional<Score> read_score(const Fields& stage);

// From the last line that matches, in the last file that has one.
std::optional<double> find_score(const Paths& files, const std::string& pattern);

std::string without_score_lines(std::string_view text, const std::string& pattern);

}  // namespace pgo
