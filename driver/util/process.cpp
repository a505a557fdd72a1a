// Every command runs under a supervisor: a fork of the driver that adopts whatever the command leaves behind.
// So each command's daemons can be told apart and waited for, and they are stopped even if the driver is killed.
#include "driver/util/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include "driver/util/clock.hpp"
#include "driver/util/interrupt.hpp"
#include "driver/util/machine.hpp"

namespace pgo {
namespace {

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

ProcessorTime time_of_children() {
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  const auto seconds = [](const timeval& time) {
    return static_cast<double>(time.tv_sec) + (static_cast<double>(time.tv_usec) / 1e6);
  };
  return {seconds(usage.ru_utime), seconds(usage.ru_stime)};
}

void supervise(const Command& command, Confinement::Means means, const fs::path& log, int report_fd,
               const sigset_t& awaited) {
  Process::Report known;
  const auto report = [&] { return write(report_fd, &known, sizeof known); };
  if (command.core) move_to_core(*command.core);
  int error = confine(command, means, log);
  const Stopwatch running;
  if (error == 0) error = spawn(command, log, known.pid);
  if (error != 0) {
    known = {.exited = true, .exit = {.code = 127, .start_error = error}};
    report();
    return;
  }
  report();

  std::optional<Stopwatch> stopping;
  for (;;) {
    int status = 0;
    rusage usage{};
    const pid_t ended = wait4(-1, &status, WNOHANG, &usage);
    if (ended < 0) {
      known.processor_time = time_of_children();
      report();
      return;
    }
    if (ended == known.pid && !known.exited) {
      known.exited = true;
      known.exit = {.code = WIFEXITED(status) ? WEXITSTATUS(status) : 0,
                    .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
                    .seconds = running.seconds(),
                    .peak_bytes = static_cast<uint64_t>(usage.ru_maxrss) * 1024};
      report();
    }
    if (ended > 0) continue;

    const timespec pause{0, 50'000'000};
    if (sigtimedwait(&awaited, nullptr, stopping ? &pause : nullptr) == SIGTERM && !stopping) {
      stopping.emplace();
      signal_descendants(SIGTERM);
    }
    if (stopping && stopping->seconds() > seconds_before_kill) signal_descendants(SIGKILL);
  }
}

// Returns the supervisor's pid. SIGTERM makes it stop everything below it.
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

// A supervisor that ends without a report was killed, crashed or failed, and only the first may be for lack of memory.
Exit end_of_silent_supervisor(pid_t supervisor) {
  siginfo_t end{};
  waitid(P_PID, static_cast<id_t>(supervisor), &end, WEXITED | WNOWAIT);
  return end.si_code == CLD_KILLED || end.si_code == CLD_DUMPED ? Exit{.signal = end.si_status}
                                                                : Exit{.code = 127, .start_error = ECHILD};
}

}  // namespace

std::string signal_name(int signal) {
  const char* name = sigabbrev_np(signal);
  return name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", signal);
}

std::string Exit::describe() const {
  if (start_error != 0) return fmt::format("could not be started ({})", std::strerror(start_error));
  if (signal != 0) return "was killed by " + signal_name(signal);
  return fmt::format("exited with status {}", code);
}

Process::Process(const Command& command, const fs::path& log) {
  throw_if_interrupted();
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) throw_errno("cannot start", command.argv.at(0));
  reports_ = Descriptor(ends[0]);
  const Descriptor writing_end(ends[1]);
  supervisor_ = start_supervisor(command, log, writing_end.get());
}

Process::~Process() {
  if (!all_ended_) kill(supervisor_, SIGTERM);
  while (waitpid(supervisor_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

void Process::wait(const std::vector<Process*>& processes, double seconds) {
  std::vector<pollfd> watched;
  for (const Process* process : processes) {
    if (!process->all_ended_) watched.push_back({process->reports_.get(), POLLIN, 0});
  }
  poll(watched.data(), watched.size(), static_cast<int>(seconds * 1000));
  throw_if_interrupted();
  for (Process* process : processes) process->read_reports();
}

void Process::read_reports() {
  ssize_t size = 0;
  for (Report report; (size = read(reports_.get(), &report, sizeof report)) == sizeof report;) known_ = report;
  if (size != 0) return;
  all_ended_ = true;
  if (!std::exchange(known_.exited, true)) known_.exit = end_of_silent_supervisor(supervisor_);
}

std::vector<ProcessFacts> Process::remaining() const { return descendants_of(supervisor_); }

std::vector<pid_t> Process::remaining_ids() const {
  std::vector<pid_t> ids;
  std::ranges::transform(remaining(), std::back_inserter(ids), &ProcessFacts::pid);
  return ids;
}

void Process::kill_all() const {
  // Before the command has started, this would be the driver's own group.
  if (pid() != 0) kill(-pid(), SIGKILL);
  for (const auto& process : remaining()) kill(process.pid, SIGKILL);
}

Descriptor lock_file(const fs::path& file, const std::function<void()>& while_waiting) {
  fs::create_directories(file.parent_path());
  Descriptor lock(file, O_RDWR | O_CREAT);
  while (flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    Process::wait({}, 0.1);
    if (while_waiting) while_waiting();
  }
  return lock;
}

std::optional<std::string> query_program(const Strings& argv) {
  const Descriptor memory(memfd_create("query", MFD_CLOEXEC));
  const fs::path output = fmt::format("/proc/self/fd/{}", memory.get());
  Process process({argv}, output);
  for (const Stopwatch clock; !process.exited() && clock.seconds() < 120;) Process::wait({&process}, 1);
  // A slow machine must not pass for one that lacks the program.
  if (!process.exited())
    throw std::system_error(ETIMEDOUT, std::generic_category(), argv.at(0) + " gave no answer in two minutes");
  if (!process.exit().ok()) return std::nullopt;
  return read_file(output);
}

}  // namespace pgo
