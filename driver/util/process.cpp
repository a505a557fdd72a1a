#include "driver/util/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include "driver/util/clock.hpp"
#include "driver/util/interrupt.hpp"
#include "driver/util/supervisor.hpp"

namespace pgo {
namespace {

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
  ++count_;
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
  SupervisorReport report{};
  ssize_t size = 0;
  while ((size = read(reports_.get(), &report, sizeof report)) == sizeof report) {
    if (report.event == SupervisorReport::Event::started) {
      pid_ = report.value;
      continue;
    }
    if (report.event == SupervisorReport::Event::all_ended) {
      processor_time_ = {report.user_seconds, report.kernel_seconds};
      continue;
    }
    exited_ = true;
    if (report.event == SupervisorReport::Event::not_started) {
      exit_ = {.code = 127, .start_error = report.value};
    } else {
      exit_ = {.code = WIFEXITED(report.value) ? WEXITSTATUS(report.value) : 0,
               .signal = WIFSIGNALED(report.value) ? WTERMSIG(report.value) : 0,
               .seconds = report.seconds,
               .peak_bytes = static_cast<uint64_t>(report.peak_kib) * 1024};
    }
  }
  if (size != 0) return;
  all_ended_ = true;
  if (!std::exchange(exited_, true)) exit_ = end_of_silent_supervisor(supervisor_);
}

std::vector<ProcessFacts> Process::remaining() const { return descendants_of(supervisor_); }

std::vector<pid_t> Process::remaining_ids() const {
  std::vector<pid_t> ids;
  std::ranges::transform(remaining(), std::back_inserter(ids), &ProcessFacts::pid);
  return ids;
}

void Process::kill_all() const {
  kill(-pid_, SIGKILL);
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
