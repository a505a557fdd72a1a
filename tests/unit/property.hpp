// Properties are checked from a fixed seed, so a failure repeats everywhere.
#pragma once

#include <rapidcheck.h>

#include "tests/support/helpers.hpp"

namespace pgo {

template <typename Property>
void check_property(Property property) {
  rc::detail::TestParams params;
  params.seed = 20'261;
  params.maxSuccess = 200;
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata{}, params);
  if (result.template is<rc::detail::SuccessResult>()) return;
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  ADD_FAILURE() << message.str();
}

// `text`, cut somewhere and with some bytes replaced.
inline std::string garbled(std::string text) {
  if (*rc::gen::arbitrary<bool>()) text.resize(*rc::gen::resize(100, rc::gen::inRange<size_t>(0, text.size() + 1)));
  for (int edits = *rc::gen::inRange(0, 12); edits > 0 && !text.empty(); --edits) {
    text[*rc::gen::resize(100, rc::gen::inRange<size_t>(0, text.size()))] = *rc::gen::arbitrary<char>();
  }
  return text;
}

// The work either succeeds, or ends in findings with one of these codes.
inline void assert_ends_well(const Strings& allowed, const std::function<void()>& work) {
  for (const auto& finding : findings_of(work)) RC_ASSERT(has(allowed, finding.code));
}

}  // namespace pgo
