#include "driver/sampler/tracer.hpp"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include <algorithm>

#include "driver/sampler/threads.hpp"

namespace pgo::sampler {
namespace {

// A thread that has used this much CPU time without stopping must be in the kernel.
constexpr uint64_t patience = 4 * StopTimer::period;
// Most calls return within this time. Waiting for that is safer than giving up, which leaves a moment in which an
// ignored signal can wake the thread unseen.
constexpr uint64_t usual_wait = 10'000'000;
// Giving up affects all traced threads, so until this time it is put off for the sake of newer ones.
constexpr uint64_t longest_wait = 100'000'000;
constexpr int interrupt_stop = SIGTRAP | (PTRACE_EVENT_STOP << 8);

// The signal that the thread was about to receive, or 0.
int signal_of(int status) { return status >> 16 == 0 && WSTOPSIG(status) != (SIGTRAP | 0x80) ? WSTOPSIG(status) : 0; }

// Sending SIGSTOP discards a SIGCONT that has not been delivered yet.
bool cares_for_sigcont(pid_t thread) {
  const SignalState signals = SignalState::of(thread);
  return ((signals.caught | signals.pending) & signal_bit(SIGCONT)) != 0;
}

bool stopped_by_timer(pid_t thread, int status) {
  siginfo_t signal{};
  return signal_of(status) == SIGSTOP && ptrace(PTRACE_GETSIGINFO, thread, nullptr, &signal) == 0 &&
         StopTimer::has_sent(signal);
}

// The queue is checked before the state, since a signal leaves the queue just as the thread stops for it.
bool is_about_to_report(pid_t thread) {
  if (SignalState::of(thread).deliverable() != 0 && !has_ended(thread)) return true;
  return state_of(thread) == 't';
}

}  // namespace

bool Tracer::request_stop(pid_t thread) {
  if (is_tracing(thread)) return true;
  Tracee tracee;
  if (StopTimer::is_available()) {
    // Opening the timer needs the same permission as ptrace.
    if (!tracee.timer.emplace(thread).is_open()) return errno != EACCES && errno != EPERM;
    if (!guardian_.watch(thread)) return true;
  }
  if (ptrace(PTRACE_SEIZE, thread, nullptr, PTRACE_O_TRACESYSGOOD) != 0) {
    guardian_.forget(thread);
    return errno == ESRCH;
  }
  // Only from now on does a SIGCONT stop the thread, which ends the timer. An earlier look would miss one.
  if (tracee.timer && cares_for_sigcont(thread)) tracee.timer.reset();
  tracee.is_interrupted = !tracee.timer;
  if (tracee.timer)
    tracee.timer->start();
  else
    ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr);
  tracee.since = monotonic_nanoseconds();
  tracees_[thread] = std::move(tracee);
  return true;
}

// A later tick means that the sample was due in the kernel. Taken now, it would favour the code around system calls.
bool Tracer::was_first_tick(uint64_t elapsed) {
  quickest_stop_ = std::min(quickest_stop_, std::max(elapsed, StopTimer::period));
  return elapsed < quickest_stop_ + StopTimer::period;
}

bool Tracer::handle_stop(pid_t thread, Tracee& tracee, int& status) {
  if (tracee.call) return tracee.call->resume(status);
  const bool by_timer = stopped_by_timer(thread, status);
  const uint64_t elapsed = tracee.timer ? tracee.timer->elapsed() : 0;
  // From here on the timer's SIGSTOP is no signal for the thread.
  if (by_timer) status = W_STOPCODE(interrupt_stop);
  const int signal = signal_of(status);
  const bool is_ignored = signal != 0 && (SignalState::of(thread).ignored & signal_bit(signal)) != 0;
  // A program with many signals would get no samples if each put an end to the timer.
  if (signal == 0 || is_ignored || elapsed >= patience) tracee.timer.reset();
  // A signal that the timer has queued must be taken out too. The thread reports it before it runs on.
  if (tracee.timer || (!by_timer && StopTimer::is_queued_for(thread))) {
    ptrace(PTRACE_CONT, thread, nullptr, signal);
    return false;
  }
  Machine machine(thread);
  if (!machine.load()) return true;
  const bool is_ours = status >> 8 == interrupt_stop;
  if (machine.system_call()) {
    if (is_ours || is_ignored) tracee.call = InterruptedCall::restart(machine);
  } else if (by_timer ? was_first_tick(elapsed) : is_ours) {
    status = visit_(machine).value_or(status);
  }
  return !tracee.call;
}

int Tracer::handle(pid_t thread, int status) {
  // An exec gives a thread the id of its process, so there may be no entry yet.
  if (WIFSTOPPED(status) && !handle_stop(thread, tracees_[thread], status)) return status;
  tracees_.erase(thread);
  if (WIFSTOPPED(status)) ptrace(PTRACE_DETACH, thread, nullptr, signal_of(status));
  guardian_.forget(thread);
  return status;
}

bool Tracer::is_stopping(pid_t thread) const {
  const auto entry = tracees_.find(thread);
  return entry != tracees_.end() && !entry->second.is_late && !entry->second.call;
}

bool Tracer::awaits_its_turn(pid_t thread, const Tracee& tracee) {
  return tracee.timer && !tracee.is_late && state_of(thread) == 'R';
}

bool Tracer::check_for_stragglers() {
  const uint64_t now = monotonic_nanoseconds();
  uint64_t longest = 0;
  bool has_newer = false;
  for (auto& [thread, tracee] : tracees_) {
    const uint64_t waited = now - tracee.since;
    if (waited >= patience && tracee.timer && !tracee.is_late && tracee.timer->elapsed() >= patience) {
      tracee.is_late = true;
      tracee.timer->slow_down();
    }
    if (waited < usual_wait)
      has_newer = true;
    else if (tracee.is_interrupted ? has_ended(thread) : !awaits_its_turn(thread, tracee))
      longest = std::max(longest, waited);
  }
  return longest >= (has_newer ? longest_wait : usual_wait);
}

bool Tracer::can_leave_all() const {
  return std::ranges::all_of(tracees_, [](const auto& entry) {
    const auto& [thread, tracee] = entry;
    return tracee.is_interrupted || tracee.call ? has_ended(thread) : !is_about_to_report(thread);
  });
}

std::optional<std::vector<pid_t>> Tracer::give_up() {
  if (!can_leave_all()) return std::nullopt;
  std::vector<pid_t> waiting;
  for (auto& [thread, tracee] : tracees_) {
    if (awaits_its_turn(thread, tracee)) waiting.push_back(thread);
    tracee.timer.reset();
  }
  // A timer may have fired meanwhile.
  if (!can_leave_all()) return std::nullopt;
  for (const auto& [thread, tracee] : tracees_) guardian_.forget(thread);
  tracees_.clear();
  return waiting;
}

}  // namespace pgo::sampler
