#include "driver/util/guardian.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "driver/util/text.hpp"

namespace pgo {
namespace {

struct Report {
  int error = 0;  // errno
  std::array<char, 1024> message{};
};

[[noreturn]] void guard(const Guardian::Steps& steps, int channel, pid_t parent) {
  setsid();
  prctl(PR_SET_NAME, "pgo-guardian");
  Report report;
  try {
    try {
      steps.apply();
    } catch (const std::exception& problem) {
      const auto* of_the_system = dynamic_cast<const std::system_error*>(&problem);
      report.error = of_the_system != nullptr ? of_the_system->code().value() : EIO;
      // The parent's exception says the reason again.
      replace_all(problem.what(), ": " + std::generic_category().message(report.error), "")
          .copy(report.message.data(), report.message.size() - 1);
    }
    send(channel, &report, sizeof report, MSG_NOSIGNAL);
    // The parent's other children may hold its end of the channel open, so its death is watched for as well.
    const timeval patience{0, 20'000};
    setsockopt(channel, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    char verdict = 0;
    while (report.error == 0 && recv(channel, &verdict, 1, 0) < 0 && getppid() == parent) {
    }
    (verdict != 0 ? steps.keep : steps.undo)();
  } catch (...) {
    _exit(1);  // never unwind into the copy of the parent's stack
  }
  _exit(0);
}

}  // namespace

Guardian::Guardian(const Steps& steps) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) throw_errno("cannot start a process");
  channel_ = Descriptor(ends[0]);
  Descriptor childs_end(ends[1]);
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, &before);
  const pid_t parent = getpid();
  child_ = fork();
  if (child_ == 0) guard(steps, childs_end.get(), parent);
  sigprocmask(SIG_SETMASK, &before, nullptr);
  if (child_ < 0) throw_errno("cannot start a process");
  childs_end = Descriptor();

  Report report{ECHILD};
  while (recv(channel_.get(), &report, sizeof report, 0) < 0 && errno == EINTR) {
  }
  if (report.error == 0) return;
  finish();
  throw std::system_error(report.error, std::generic_category(), report.message.data());
}

void Guardian::keep() {
  send(channel_.get(), "k", 1, MSG_NOSIGNAL);
  finish();
}

void Guardian::finish() {
  if (child_ <= 0) return;
  shutdown(channel_.get(), SHUT_WR);
  while (waitpid(child_, nullptr, 0) < 0 && errno == EINTR) {
  }
  child_ = 0;
}

}  // namespace pgo
