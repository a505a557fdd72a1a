#include "driver/formats/profile_pattern.hpp"

namespace pgo {

std::optional<std::string> profile_pattern_problem(std::string_view pattern, bool relocated) {
  int merging = 0;
  int continuous = 0;
  for (size_t at = pattern.find('%'); at != std::string_view::npos; at = pattern.find('%', at + 1)) {
    const size_t start = at;
    at = pattern.find_first_not_of("0123456789", at + 1);
    if (at == std::string_view::npos)
      return "it ends in the middle of a specifier, and there is no way to write a literal %";
    const char letter = pattern[at];
    if (letter == 'm') {
      ++merging;
    } else if (at > start + 1 || !contains("phtcb", {&letter, 1})) {
      return fmt::format("{} is not a specifier: the runtime knows %p, %h, %t, %b, %m, %Nm and %c",
                         pattern.substr(start, at - start + 1));
    } else if (letter == 'c') {
      ++continuous;
    }
  }
  if (merging > 1 || continuous > 1) {
    return fmt::format("{} appears twice, so the runtime would ignore the pattern and write default.profraw",
                       continuous > 1 ? "%c" : "%m");
  }
  if (continuous > 0 && merging == 0) return "with %c but no %m, a second process would kill the first with SIGBUS";
  if (continuous > 0 && !relocated) return "%c needs counter relocation, which only continuous training turns on";
  return std::nullopt;
}

}  // namespace pgo
