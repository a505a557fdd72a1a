#pragma once

#include <algorithm>

#include "driver/util/text.hpp"

namespace pgo {

// The launcher's own words, before the "--".
struct LauncherOptions {
  Strings words;

  // Of NAME=VALUE; empty if it is not there.
  std::string value(const std::string& name) const {
    const auto found = std::ranges::find_if(words, [&](const auto& each) { return each.starts_with(name + "="); });
    return found == words.end() ? "" : found->substr(name.size() + 1);
  }
};

// The word after the last `flag` of a command; empty if there is none.
inline std::string word_after(const Strings& command, std::string_view flag) {
  const auto found = std::find(command.rbegin(), command.rend(), flag);
  return found == command.rend() || found == command.rbegin() ? "" : *found.base();
}

}  // namespace pgo
