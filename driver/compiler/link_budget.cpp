#include "driver/compiler/link_budget.hpp"

#include <algorithm>

#include "driver/project/compiler_call.hpp"
#include "driver/util/machine.hpp"

namespace pgo {
namespace {

// A link needs about this many times the size of its inputs in memory.
constexpr uint64_t memory_for_lto = 10;
constexpr uint64_t memory_for_objects = 2;

}  // namespace

LinkNeeds needs_of_link(const Strings& command) {
  const Strings words = expand_response_files(command);
  uint64_t bytes = 0;
  for (const auto& word : std::set(words.begin(), words.end())) {
    if ((word.ends_with(".o") || word.ends_with(".a")) && is_file(word)) bytes += fs::file_size(word);
  }
  const bool has_lto = std::ranges::any_of(words, [](const std::string& word) { return word.starts_with("-flto"); });
  const auto gibibytes = static_cast<int>(1 + (bytes * (has_lto ? memory_for_lto : memory_for_objects) / gibibyte));
  return {gibibytes, gibibytes > 1 && has(words, "-flto=thin")};
}

void limit_lto_threads(Strings& command, int threads) {
  std::ranges::replace(command, std::string("-flto=auto"), fmt::format("-flto={}", threads));
  const bool is_set = std::ranges::any_of(
      command, [](const std::string& word) { return contains(word, "jobs=") || contains(word, "--threads="); });
  if (!is_set && has(command, "-flto=thin") && has(command, "-fuse-ld=lld"))
    command.push_back(fmt::format("-Wl,--thinlto-jobs={}", threads));
}

}  // namespace pgo
