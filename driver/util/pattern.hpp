// A regular expression in RE2's syntax. A search takes time in proportion to its text, however long that is.
#pragma once

#include <memory>

#include "driver/util/text.hpp"

namespace re2 {
class RE2;
}

namespace pgo {

class Pattern {
 public:
  explicit Pattern(const std::string& text);

  // Why the text is no regular expression; empty if it is one.
  const std::string& problem() const;
  size_t groups() const;

  bool is_in(std::string_view text) const;
  // The first match, and then its groups; empty if there is none. The views point into `text`.
  std::vector<std::string_view> find(std::string_view text) const;
  // The same for each match, from left to right. No match may be empty.
  std::vector<std::vector<std::string_view>> find_all(std::string_view text) const;
  std::string replace_all(std::string text, const std::string& replacement) const;

 private:
  std::shared_ptr<const re2::RE2> compiled_;
};

// Whether a pattern matches somewhere, whatever the case.
inline bool mentions(std::string_view text, const std::string& pattern) {
  return Pattern("(?i)" + pattern).is_in(text);
}

}  // namespace pgo
