#include "driver/util/interrupt.hpp"

#include <unistd.h>

#include <csignal>
#include <map>

namespace pgo {
namespace {

volatile std::sig_atomic_t received = 0;
std::map<int, sighandler_t> original_handlers;

void remember(int signal) { received = signal; }

}  // namespace

void catch_interrupts() {
  for (const int signal : {SIGINT, SIGTERM}) original_handlers[signal] = std::signal(signal, remember);
  // nohup ignores SIGHUP on purpose.
  original_handlers[SIGHUP] = std::signal(SIGHUP, SIG_IGN);
  if (original_handlers[SIGHUP] != SIG_IGN) std::signal(SIGHUP, remember);
  // A closed pager must not end a build.
  original_handlers[SIGPIPE] = std::signal(SIGPIPE, SIG_IGN);
  original_handlers[SIGCHLD] = std::signal(SIGCHLD, SIG_DFL);
}

void release_interrupts() {
  for (const auto& [signal, handler] : original_handlers) std::signal(signal, handler);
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
