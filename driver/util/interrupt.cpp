#include "driver/util/interrupt.hpp"

#include <unistd.h>

#include <csignal>
#include <map>

namespace pgo {
namespace {

volatile std::sig_atomic_t received = 0;

void remember(int signal) { received = signal; }

std::map<int, struct sigaction>& original_actions() {
  static std::map<int, struct sigaction> actions;
  return actions;
}

}  // namespace

void catch_interrupts() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGCHLD})
    sigaction(signal, nullptr, &original_actions()[signal]);
  struct sigaction action{};
  action.sa_handler = remember;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  // nohup ignores SIGHUP on purpose.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
  // A closed pager must not end a build.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
}

void release_interrupts() {
  for (const auto& [signal, action] : original_actions()) sigaction(signal, &action, nullptr);
}

void throw_if_interrupted() {
  if (received != 0) throw Interrupted{received};
}

void die_by_signal(int signal) {
  std::signal(signal, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  std::raise(signal);
  _exit(128 + signal);
}

}  // namespace pgo
