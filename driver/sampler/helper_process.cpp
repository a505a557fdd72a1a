#include "driver/sampler/helper_process.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace pgo::sampler {

HelperProcess::HelperProcess(const char* name, const std::function<void(int socket)>& job) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) throw_errno("cannot start", name);
  socket_ = Descriptor(ends[0]);
  const Descriptor other_end(ends[1]);
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &before);
  // A plain waitpid overlooks a child that has no exit signal, so the sampler can still tell when the others are gone.
  pid_ = static_cast<pid_t>(syscall(SYS_clone, 0, nullptr, nullptr, nullptr, 0));
  if (pid_ == 0) {
    prctl(PR_SET_NAME, name);
    close(socket_.get());
    job(other_end.get());
    _exit(0);
  }
  sigprocmask(SIG_SETMASK, &before, nullptr);
  if (pid_ < 0) throw_errno("cannot start", name);
}

HelperProcess::~HelperProcess() {
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, __WALL);
}

}  // namespace pgo::sampler
