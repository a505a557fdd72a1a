#include "driver/util/supervisor.hpp"

#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "driver/util/clock.hpp"
#include "driver/util/machine.hpp"
#include "driver/util/process_table.hpp"

namespace pgo {
namespace {

using Event = SupervisorReport::Event;

// Long enough for Ninja to remove half-written outputs.
constexpr double seconds_before_kill = 2;

// Returns an errno value.
int spawn(const Command& command, const fs::path& log, pid_t& pid) {
  const auto program = command.program();
  if (!program) return ENOENT;

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, 2, log.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0666);
  posix_spawn_file_actions_addopen(&files, 0, command.input.empty() ? "/dev/null" : command.input.c_str(), O_RDONLY, 0);
  if (command.output.empty())
    posix_spawn_file_actions_adddup2(&files, 2, 1);
  else
    posix_spawn_file_actions_addopen(&files, 1, command.output.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0666);
  if (!command.cwd.empty()) posix_spawn_file_actions_addchdir_np(&files, command.cwd.c_str());

  // A group of its own: a script's `kill 0` then reaches neither the supervisor nor the driver.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);

  Strings argv = command.argv;
  Strings environment = command.full_environment();
  return posix_spawn(&pid, program->c_str(), &files, &attributes, c_strings(argv).data(),
                     c_strings(environment).data());
}

// Returns an errno value, and says more in the log.
int confine(const Command& command, Confinement::Means means, const fs::path& log) {
  if (!command.confinement) return 0;
  try {
    Confinement confinement = *command.confinement;
    append(confinement.writable, {log.parent_path(), command.output.parent_path()});
    confinement.enter(means);
    return 0;
  } catch (const std::system_error& problem) {
    append_file(log, fmt::format("error: cannot confine the command: {}\n", problem.what()));
    return problem.code().value();
  }
}

void signal_descendants(int signal) {
  for (const auto& process : descendants_of(getpid())) kill(process.pid, signal);
}

SupervisorReport final_report() {
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  const auto seconds = [](const timeval& time) {
    return static_cast<double>(time.tv_sec) + (static_cast<double>(time.tv_usec) / 1e6);
  };
  return {Event::all_ended, 0, 0, 0, seconds(usage.ru_utime), seconds(usage.ru_stime)};
}

void supervise(const Command& command, Confinement::Means means, const fs::path& log, int report_fd,
               const sigset_t& awaited) {
  const auto report = [&](const SupervisorReport& message) { return write(report_fd, &message, sizeof message); };
  if (command.core) move_to_core(*command.core);
  int error = confine(command, means, log);
  const Stopwatch running;
  pid_t child = 0;
  if (error == 0) error = spawn(command, log, child);
  if (error != 0) {
    report({Event::not_started, error, 0, 0});
    return;
  }
  report({Event::started, child, 0, 0});

  std::optional<Stopwatch> stopping;
  for (;;) {
    int status = 0;
    rusage usage{};
    const pid_t ended = wait4(-1, &status, WNOHANG, &usage);
    if (ended < 0) {
      report(final_report());
      return;
    }
    if (ended == child) report({Event::exited, status, running.seconds(), usage.ru_maxrss});
    if (ended > 0) continue;

    const timespec pause{0, 50'000'000};
    if (sigtimedwait(&awaited, nullptr, stopping ? &pause : nullptr) == SIGTERM && !stopping) {
      stopping.emplace();
      signal_descendants(SIGTERM);
    }
    if (stopping && stopping->seconds() > seconds_before_kill) signal_descendants(SIGKILL);
  }
}

}  // namespace

pid_t start_supervisor(const Command& command, const fs::path& log, int report_fd) {
  const auto means = command.confinement ? command.confinement->means() : Confinement::Means::none;
  sigset_t awaited;
  sigset_t before;
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGCHLD);
  sigaddset(&awaited, SIGTERM);
  sigprocmask(SIG_BLOCK, &awaited, &before);
  const pid_t driver = getpid();
  const pid_t pid = fork();
  if (pid != 0) {
    sigprocmask(SIG_SETMASK, &before, nullptr);
    if (pid < 0) throw_errno("cannot start", command.argv.at(0));
    return pid;
  }

  // Its own session and name, so that what kills the driver leaves it to clean up, and no child can take the terminal.
  setsid();
  prctl(PR_SET_NAME, "pgo-supervisor");
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  try {
    if (getppid() == driver) supervise(command, means, log, report_fd, awaited);
  } catch (...) {
    _exit(1);  // never unwind into the copy of the driver's stack
  }
  _exit(0);
}

}  // namespace pgo
