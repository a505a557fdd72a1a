#include "driver/sampler/interrupted_call.hpp"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <bit>

#include "driver/sampler/threads.hpp"

namespace pgo::sampler {
namespace {

// The kernel's ERESTARTNOHAND: start again, unless a signal handler runs first.
constexpr long restart_unless_handled = -514;
// The kernel's ERESTART_RESTARTBLOCK: go on by way of the system call restart_syscall.
constexpr long restart_by_other_call = -516;

bool must_repeat(pid_t thread, const SystemCall& call) {
  if (call.result == restart_by_other_call) return SignalState::of(thread).has_seccomp;
  // rt_sigreturn may return EINTR on purpose, and close has done its work even then, so neither is repeated.
  return call.result == -EINTR && call.number != SYS_rt_sigreturn && call.number != SYS_close;
}

}  // namespace

std::unique_ptr<InterruptedCall> InterruptedCall::restart(pid_t thread, const Machine& machine, Memory& memory) {
  const SystemCall call = machine.system_call().value_or(SystemCall{});
  if (must_repeat(thread, call)) machine.set_result(thread, restart_unless_handled);
  if (call.result <= 0) return nullptr;
  memory.attach(thread);
  auto transfer = Transfer::of(thread, call, memory);
  const auto done = static_cast<uint64_t>(call.result);
  if (!transfer || !transfer->piece_from(done, 0)) return nullptr;
  std::unique_ptr<InterruptedCall> rest(new InterruptedCall(thread, std::move(*transfer), done));
  return rest->issue_next() ? std::move(rest) : nullptr;
}

InterruptedCall::InterruptedCall(pid_t thread, Transfer transfer, uint64_t done)
    : thread_(thread), transfer_(std::move(transfer)), done_(done) {
  original_->load(thread);
}

bool InterruptedCall::issue_next() {
  const uint64_t address = original_->spare_stack(sizeof(Transfer::Scratch));
  auto piece = transfer_.piece_from(done_, address);
  if (!piece) return false;
  if (auto& scratch = piece->scratch) {
    const iovec here{&*scratch, sizeof *scratch};
    const iovec there{std::bit_cast<void*>(address), sizeof *scratch};
    if (process_vm_writev(thread_, &here, 1, &there, 1, 0) != sizeof *scratch) return false;
  }
  asked_for_ = piece->length;
  original_->issue(thread_, piece->call);
  ptrace(PTRACE_SYSCALL, thread_, nullptr, nullptr);
  return true;
}

bool InterruptedCall::continue_after_call() {
  const auto now = Machine::create();
  const long result = now->load(thread_) ? now->system_call().value_or(SystemCall{}).result : 0;
  done_ += static_cast<uint64_t>(std::max(result, 0L));
  if (static_cast<uint64_t>(result) == asked_for_) return issue_next();
  const SignalState signals = SignalState::of(thread_);
  const bool woke_in_vain = signals.deliverable() != 0 && (signals.deliverable() & ~signals.ignored) == 0;
  // An ignored SIGPIPE comes with an error, which would only come again.
  return woke_in_vain && result != 0 && result != -EPIPE && result != -EFBIG && issue_next();
}

bool InterruptedCall::resume(int wait_status) {
  const int signal = WSTOPSIG(wait_status);
  if (signal == (SIGTRAP | 0x80) && std::exchange(inside_call_, !inside_call_)) {
    if (continue_after_call()) return false;
  } else if (inside_call_ || (wait_status >> 16 == 0 && (SignalState::of(thread_).ignored & signal_bit(signal)) != 0)) {
    ptrace(PTRACE_SYSCALL, thread_, nullptr, nullptr);
    return false;
  }
  // Any other stop is for a real signal, which would have cut the transfer short too.
  original_->set_result(thread_, static_cast<long>(done_));
  return true;
}

}  // namespace pgo::sampler
