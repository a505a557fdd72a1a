#include "driver/sampler/sampler.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <random>

#include "driver/sampler/recorder.hpp"
#include "driver/sampler/signal_relay.hpp"
#include "driver/sampler/threads.hpp"
#include "driver/sampler/tracer.hpp"
#include "driver/util/clock.hpp"
#include "driver/util/command.hpp"

namespace pgo::sampler {
namespace {

constexpr double shortest_interval = 100e-6;
// Stopping and restarting a thread, which the sampler's own clock does not see.
constexpr double cost_of_an_interrupt = 30e-6;
constexpr double cost_of_a_timed_stop = 100e-6;
constexpr uint64_t longest_sleep = 2'000'000;
constexpr uint64_t longest_sleep_while_tracing = 300'000;

bool asks_to_end(int signal) {
  return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT || signal == SIGUSR1 ||
         signal == SIGUSR2;
}

class Sampler {
 public:
  explicit Sampler(Settings settings) : settings_(std::move(settings)) {}

  std::pair<int, Totals> run() {
    // Probe before the command starts, since the first probe can take as long as a short command.
    StopTimer::is_available();
    start_command();
    for (bool is_over = false; !is_over;) {
      pid_t tracing_thread = 0;
      is_over = std::async(std::launch::async, [&] {
                  tracing_thread = gettid();
                  return trace();
                }).get();
      // A thread can be joined a moment before the kernel lets go of its tracees.
      while (tgkill(getpid(), tracing_thread, 0) == 0) usleep(10);
    }
    recorder_.finish();
    return {command_status_.value_or(0), totals_};
  }

 private:
  void start_command() {
    const sigset_t awaited = SignalRelay::signals();
    sigset_t original;
    sigprocmask(SIG_SETMASK, &awaited, &original);
    const auto on_child = std::signal(SIGCHLD, SIG_DFL);
    // Orphans must stay below the sampler: many kernels allow ptrace only on descendants.
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    command_ = fork();
    if (command_ < 0) throw_errno("cannot start", settings_.command[0]);
    if (command_ > 0) return;
    std::signal(SIGCHLD, on_child);
    sigprocmask(SIG_SETMASK, &original, nullptr);
    replace_process(settings_.command);
  }

  uint64_t interval() const {
    const double cost_of_a_stop = StopTimer::is_available() ? cost_of_a_timed_stop : cost_of_an_interrupt;
    const double cost = cost_of_a_stop + (totals_.seconds / static_cast<double>(std::max<uint64_t>(totals_.bursts, 1)));
    return static_cast<uint64_t>(1e9 * std::max(shortest_interval, cost / settings_.overhead));
  }

  // True once the recording is over, and false if the calling thread must be replaced.
  bool trace() {
    request_stops(std::exchange(still_due_, {}));
    uint64_t next_look = 0;
    while (collect_news()) {
      uint64_t now = monotonic_nanoseconds();
      const bool is_ending = command_status_ && static_cast<double>(now - command_ended_at_) > settings_.linger * 1e9;
      if (is_ending && tracer_.give_up()) break;
      if (now >= next_look) {
        if (auto waiting = tracer_.check_for_stragglers() ? tracer_.give_up() : std::nullopt) {
          still_due_ = std::move(*waiting);
          return false;
        }
        threads_.discover();
        if (!is_ending)
          request_stops(threads_.due(interval(), [&](pid_t thread) { return tracer_.is_stopping(thread); }));
        // At random moments, or samples would fall in step with a loop.
        now = monotonic_nanoseconds();
        const uint64_t longest = std::min(interval(), tracer_.is_idle() ? longest_sleep : longest_sleep_while_tracing);
        next_look = now + std::uniform_int_distribution<uint64_t>(shortest_interval * 0.3e9, longest)(random_);
      }
      await_signal(next_look - now);
    }
    return true;
  }

  void request_stops(const std::vector<pid_t>& threads) {
    for (const pid_t thread : threads) {
      if (!tracer_.request_stop(thread)) ++totals_.refused;
    }
  }

  void await_signal(uint64_t nanoseconds) {
    const sigset_t awaited = SignalRelay::signals();
    const timespec pause{0, static_cast<long>(nanoseconds)};
    siginfo_t signal{};
    if (sigtimedwait(&awaited, &signal, &pause) <= 0 || signal.si_signo == SIGCHLD) return;
    if (!command_status_)
      relay_.pass_on(signal, command_);
    else if (asks_to_end(signal.si_signo))
      settings_.linger = 0;
  }

  // False once there is no child left.
  bool collect_news() {
    for (;;) {
      int status = 0;
      const pid_t thread = waitpid(-1, &status, WNOHANG);
      if (thread <= 0) return thread == 0;
      status = tracer_.handle(thread, status);
      // A stop that brings no sample slows the thread too, so its next sample is put off.
      if (Threads::Thread* known = threads_.find(thread); known != nullptr && tracer_.is_tracing(thread))
        known->paid_until += static_cast<uint64_t>(1e9 * cost_of_a_timed_stop / settings_.overhead);
      if (thread == command_ && !WIFSTOPPED(status)) {
        command_status_ = status;
        command_ended_at_ = monotonic_nanoseconds();
      }
    }
  }

  std::optional<int> take_sample(const Machine& machine) {
    const pid_t thread = machine.thread();
    Threads::Thread* known = threads_.find(thread);
    // A thread that has been waiting for a core since its last sample would give the same one again.
    if (known == nullptr || std::exchange(known->last_state, machine.digest()) == machine.digest()) return std::nullopt;
    const Stopwatch clock;
    const uint64_t used = settings_.technique == Technique::forecast ? 0 : Threads::cpu_time(known->process, thread);
    const Burst burst = record_burst(machine, memory_, settings_.technique, known->samples_due * branches_per_burst);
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

  Settings settings_;
  Recorder recorder_{settings_.output};
  Memory memory_;
  SignalRelay relay_;
  Tracer tracer_{[this](const Machine& machine) { return take_sample(machine); }};
  Threads threads_;
  std::vector<pid_t> still_due_;  // threads still owed a sample when the last tracing thread ended
  std::minstd_rand random_{std::random_device()()};
  pid_t command_ = 0;
  std::optional<int> command_status_;
  uint64_t command_ended_at_ = 0;
  Totals totals_;
};

}  // namespace

std::pair<int, Totals> sample_command(Settings settings) { return Sampler(std::move(settings)).run(); }

}  // namespace pgo::sampler
