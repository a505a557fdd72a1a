#include "driver/sampler/signal_state.hpp"

#include <csignal>

#include "driver/sampler/threads.hpp"

namespace pgo::sampler {

SignalState SignalState::of(pid_t thread) {
  constexpr uint64_t ignored_by_default =
      signal_bit(SIGCHLD) | signal_bit(SIGCONT) | signal_bit(SIGURG) | signal_bit(SIGWINCH);
  const std::string status = read_proc(fmt::format("/proc/{}/status", thread));
  const auto field = [&](std::string_view name) {
    return parse_integer<uint64_t>(trim(between(status, name, "\n")), 16).value_or(0);
  };
  const uint64_t caught = field("\nSigCgt:");
  return {.pending = field("\nSigPnd:") | field("\nShdPnd:"),
          .blocked = field("\nSigBlk:"),
          .caught = caught,
          .ignored = field("\nSigIgn:") | (ignored_by_default & ~caught),
          .has_seccomp = field("\nSeccomp:") != 0};
}

}  // namespace pgo::sampler
