// The ways in which the launcher runs a command. Each returns an exit status, or becomes the command.
#pragma once

#include <algorithm>

#include "driver/compiler/file_exclusions.hpp"
#include "driver/util/job_slots.hpp"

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

// Shares the compile's front end, and lists its functions.
int compile_with_clang(const LauncherOptions& options, const Strings& command, const Treatment& treatment,
                       JobSlot& slot);
// ccache gets a compile first, and on a miss calls the launcher again. This is that second call, if it is one.
std::optional<int> compile_for_ccache(const Strings& command);
// Gives the compile its part of the profile, if the options name one.
int compile_with_gcc(const LauncherOptions& options, Strings command, const Treatment& treatment);
// Stands in for `compiler`, adds the stage's flags to the call, and logs it.
int wrap_compiler(const fs::path& settings, const Strings& compiler, const Strings& arguments);

}  // namespace pgo
