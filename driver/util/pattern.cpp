#include "driver/util/pattern.hpp"

#include <re2/re2.h>

namespace pgo {

Pattern::Pattern(const std::string& text) {
  // By bytes, since a log need not be valid UTF-8.
  RE2::Options options(RE2::Latin1);
  options.set_log_errors(false);
  compiled_ = std::make_shared<RE2>(text, options);
}

const std::string& Pattern::problem() const { return compiled_->error(); }

size_t Pattern::groups() const { return static_cast<size_t>(std::max(0, compiled_->NumberOfCapturingGroups())); }

bool Pattern::is_in(std::string_view text) const { return RE2::PartialMatch({text.data(), text.size()}, *compiled_); }

std::vector<std::string_view> Pattern::find(std::string_view text) const {
  std::vector<re2::StringPiece> parts(groups() + 1);
  if (!compiled_->Match({text.data(), text.size()}, 0, text.size(), RE2::UNANCHORED, parts.data(),
                        static_cast<int>(parts.size())))
    return {};
  std::vector<std::string_view> views;
  views.reserve(parts.size());
  for (const auto& part : parts) views.emplace_back(part.data(), part.size());
  return views;
}

std::vector<std::vector<std::string_view>> Pattern::find_all(std::string_view text) const {
  std::vector<std::vector<std::string_view>> matches;
  for (auto match = find(text); !match.empty(); match = find(text)) {
    text = {match[0].end(), text.end()};
    matches.push_back(std::move(match));
  }
  return matches;
}

std::string Pattern::replace_all(std::string text, const std::string& replacement) const {
  RE2::GlobalReplace(&text, *compiled_, replacement);
  return text;
}

}  // namespace pgo
