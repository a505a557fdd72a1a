#include "driver/sampler/signal_relay.hpp"

#include <sys/socket.h>
#include <unistd.h>

namespace pgo::sampler {
namespace {

// For each signal number that it is asked about, takes all such signals and answers whether there were any.
void bear_witness(int socket) {
  for (int number = 0; read(socket, &number, sizeof number) == sizeof number;) {
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, number);
    // Wait a little for SIGTERM: a service manager signals processes one by one, and may not have reached this one.
    timespec patience{0, number == SIGTERM ? 20'000'000 : 0};
    bool has_seen = false;
    for (; sigtimedwait(&wanted, nullptr, &patience) > 0; patience = {}) has_seen = true;
    send(socket, &has_seen, sizeof has_seen, MSG_NOSIGNAL);
  }
}

}  // namespace

SignalRelay::SignalRelay() : witness_("pgo-witness", bear_witness) {}

sigset_t SignalRelay::signals() {
  sigset_t signals;
  sigfillset(&signals);
  // A shell must see the sampler stop along with its job, and faults are the sampler's own.
  for (const int signal : {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGFPE, SIGILL, SIGSEGV}) sigdelset(&signals, signal);
  return signals;
}

bool SignalRelay::went_to_group(int signal) {
  // Continue the witness first. It may have been stopped with the group, and would then never answer.
  kill(witness_.pid(), SIGCONT);
  bool has_seen = false;
  if (send(witness_.socket(), &signal, sizeof signal, MSG_NOSIGNAL) > 0 &&
      read(witness_.socket(), &has_seen, sizeof has_seen) > 0 && has_seen) {
    witnessed_.insert(signal);
  }
  const bool was_witnessed = witnessed_.contains(signal);
  // One report can stand for several signals, so it holds until the sampler has taken them all.
  sigset_t pending;
  sigpending(&pending);
  if (sigismember(&pending, signal) == 0) witnessed_.erase(signal);
  return was_witnessed;
}

void SignalRelay::pass_on(const siginfo_t& signal, pid_t command) {
  const bool has_sender = signal.si_code == SI_USER || signal.si_code == SI_QUEUE || signal.si_code == SI_TKILL;
  const pid_t sender = has_sender ? signal.si_pid : 0;
  // Signals that the sampler caused itself, such as SIGXFSZ while it writes the recording, are not passed on.
  if (sender == getpid()) return;
  pid_t target = command;
  if (went_to_group(signal.si_signo)) {
    // Without the sampler the command would lead this group and could not leave it, so it must still get the signal.
    const bool was_missed = getpgrp() == getpid() && getpgid(command) != getpgrp();
    if (!was_missed) return;
  } else if (sender == command) {
    target = getppid();  // it meant its parent
  }
  if (target <= 0) return;
  if (signal.si_code == SI_QUEUE)
    sigqueue(target, signal.si_signo, signal.si_value);
  else
    kill(target, signal.si_signo);
}

}  // namespace pgo::sampler
