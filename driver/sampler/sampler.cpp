#include "driver/sampler/sampler.hpp"

#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "driver/util/clock.hpp"
#include "driver/util/command.hpp"

namespace pgo::sampler {
namespace {

constexpr double shortest_interval = 100e-6;
// Stopping and restarting a thread, which the sampler's own clock does not see.
constexpr double cost_of_a_stop = 30e-6;
constexpr uint64_t longest_sleep = 2'000'000;

sigset_t awaited_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2}) sigaddset(&signals, signal);
  return signals;
}

}  // namespace

void Sampler::start_command() {
  const sigset_t awaited = awaited_signals();
  sigset_t original;
  sigprocmask(SIG_BLOCK, &awaited, &original);
  std::signal(SIGCHLD, SIG_DFL);
  // Orphans must stay below the sampler: many kernels allow ptrace only on descendants.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  command_ = fork();
  if (command_ < 0) throw_errno("cannot start", settings_.command[0]);
  if (command_ > 0) return;
  sigprocmask(SIG_SETMASK, &original, nullptr);
  replace_process(settings_.command);
}

uint64_t Sampler::interval() const {
  const double cost = cost_of_a_stop + (totals_.seconds / static_cast<double>(std::max<uint64_t>(totals_.bursts, 1)));
  return static_cast<uint64_t>(1e9 * std::max(shortest_interval, cost / settings_.overhead));
}

int Sampler::run() {
  start_command();
  const sigset_t awaited = awaited_signals();
  uint64_t next_look = 0;
  while (collect_news()) {
    uint64_t now = monotonic_nanoseconds();
    if (command_status_ && attached_.empty() && static_cast<double>(now - command_ended_at_) > settings_.linger * 1e9)
      break;
    if (now >= next_look) {
      interrupt_due_threads();
      // At random moments, or samples would fall in step with a loop.
      now = monotonic_nanoseconds();
      next_look = now + std::uniform_int_distribution<uint64_t>(shortest_interval * 0.3e9,
                                                                std::min(interval(), longest_sleep))(random_);
    }
    const timespec pause{0, static_cast<long>(next_look - now)};
    siginfo_t sender{};
    const int signal = sigtimedwait(&awaited, &sender, &pause);
    if (signal <= 0 || signal == SIGCHLD) continue;
    // A signal from the terminal has reached the command already.
    if (command_status_)
      settings_.linger = 0;
    else if (sender.si_code != SI_KERNEL)
      kill(command_, signal);
  }
  recorder_.finish();
  return command_status_.value_or(0);
}

void Sampler::interrupt_due_threads() {
  threads_.discover();
  for (const pid_t thread : threads_.due(interval())) {
    if (attached_.contains(thread)) continue;
    if (ptrace(PTRACE_SEIZE, thread, nullptr, PTRACE_O_TRACESYSGOOD) != 0) {
      if (errno != ESRCH) ++totals_.refused;
      continue;
    }
    attached_.insert(thread);
    ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr);
  }
}

bool Sampler::collect_news() {
  for (;;) {
    int status = 0;
    const pid_t thread = waitpid(-1, &status, __WALL | WNOHANG);
    if (thread <= 0) return thread == 0;
    handle(thread, status);
  }
}

void Sampler::handle(pid_t thread, int status) {
  constexpr int stopped_by_us = SIGTRAP | (PTRACE_EVENT_STOP << 8);
  if (const auto call = calls_.find(thread); call != calls_.end()) {
    if (WIFSTOPPED(status) && !call->second->resume(status)) return;
    calls_.erase(call);
  } else if (WIFSTOPPED(status) && machine_->load(thread)) {
    const bool is_ours = status >> 8 == stopped_by_us;
    if (is_ours && !machine_->system_call()) {
      status = take_sample(thread).value_or(status);
    } else if (auto rest = is_ours ? InterruptedCall::mend(thread, *machine_, memory_) : nullptr) {
      calls_[thread] = std::move(rest);
      return;
    }
  }
  attached_.erase(thread);
  if (WIFSTOPPED(status)) {
    const bool holds_signal = status >> 16 == 0 && WSTOPSIG(status) != (SIGTRAP | 0x80);
    ptrace(PTRACE_DETACH, thread, nullptr, holds_signal ? WSTOPSIG(status) : 0);
  } else if (thread == command_) {
    command_status_ = status;
    command_ended_at_ = monotonic_nanoseconds();
  }
}

std::optional<int> Sampler::take_sample(pid_t thread) {
  Threads::Thread* known = threads_.find(thread);
  // A thread that has been waiting for a core since its last sample would give the same one again.
  if (known == nullptr || std::exchange(known->last_state, machine_->digest()) == machine_->digest())
    return std::nullopt;
  const Stopwatch clock;
  const uint64_t used = Threads::cpu_time(known->process, thread);
  const Burst burst =
      record_burst(thread, *machine_, memory_, settings_.technique, known->samples_due * branches_per_burst);
  // The kernel charges the thread for its steps. Counted as its own work, they would call for more samples just here.
  if (burst.steps > 0 && !burst.wait_status)
    known->paid_until += std::max(Threads::cpu_time(known->process, thread), used) - used;
  for (auto first = burst.branches.begin(); first != burst.branches.end();) {
    const auto last = first + std::min<ptrdiff_t>(branches_per_burst, burst.branches.end() - first);
    recorder_.add(known->process, thread, {std::exchange(first, last), last});
    ++totals_.bursts;
  }
  totals_.branches += burst.branches.size();
  totals_.steps += burst.steps;
  totals_.mispredicted += burst.mispredicted ? 1 : 0;
  totals_.seconds += clock.seconds();
  return burst.wait_status;
}

}  // namespace pgo::sampler
