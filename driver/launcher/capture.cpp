#include "driver/launcher/capture.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "driver/util/command.hpp"

namespace pgo {

int Captured::pass_on() const {
  fmt::print(stdout, "{}", output);
  fmt::print(stderr, "{}", messages);
  return status;
}

Captured capture(const Strings& command) {
  const Descriptor output(memfd_create("output", MFD_CLOEXEC));
  const Descriptor messages(memfd_create("messages", MFD_CLOEXEC));
  const pid_t pid = fork();
  if (pid == 0) {
    dup2(output.get(), STDOUT_FILENO);
    dup2(messages.get(), STDERR_FILENO);
    replace_process(command);
  }
  int status = 0;
  if (pid < 0 || waitpid(pid, &status, 0) < 0) throw_errno("cannot run", command[0]);
  const auto text_of = [](const Descriptor& file) { return read_file(fmt::format("/proc/self/fd/{}", file.get())); };
  Captured result{WEXITSTATUS(status), text_of(output), text_of(messages)};
  if (WIFSIGNALED(status)) {
    result.status = 128 + WTERMSIG(status);
    result.messages +=
        fmt::format("unable to execute command: {} (it failed due to signal)\n", strsignal(WTERMSIG(status)));
  }
  return result;
}

}  // namespace pgo
