#include "driver/sampler/interrupted_call.hpp"

#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <bit>

namespace pgo::sampler {
namespace {

// The kernel's ERESTARTNOHAND: start again, unless a signal handler runs first.
constexpr long restart_unless_handled = -514;

size_t length_argument(const SystemCall& call) { return call.number == SYS_getrandom ? 1 : 2; }

bool reads_endless_device(pid_t thread, uint64_t descriptor) {
  std::error_code closed;
  const fs::path file = fs::read_symlink(fmt::format("/proc/{}/fd/{}", thread, descriptor), closed);
  return file == "/dev/zero" || file == "/dev/urandom" || file == "/dev/random";
}

// A call that would normally transfer everything, as calls of one buffer each.
std::deque<SystemCall> whole_transfer(pid_t thread, const SystemCall& call, Memory& memory) {
  const auto& argument = call.arguments;
  if (call.number == SYS_write || call.number == SYS_sendto || call.number == SYS_getrandom ||
      (call.number == SYS_recvfrom && (argument[3] & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL) ||
      (call.number == SYS_read && reads_endless_device(thread, argument[0]))) {
    return {call};
  }
  msghdr message{};
  message.msg_iov = std::bit_cast<iovec*>(argument[1]);
  message.msg_iovlen = argument[2];
  if (call.number != SYS_writev && (call.number != SYS_sendmsg || !memory.read(argument[1], &message, sizeof message)))
    return {};
  std::deque<SystemCall> pieces;
  iovec buffer{};
  for (size_t i = 0;
       i < message.msg_iovlen && memory.read(std::bit_cast<uint64_t>(message.msg_iov + i), &buffer, sizeof buffer);
       ++i) {
    if (buffer.iov_len == 0) continue;
    pieces.push_back({call.number == SYS_writev ? SYS_write : SYS_sendto,
                      {argument[0], std::bit_cast<uint64_t>(buffer.iov_base), buffer.iov_len, argument[2]}});
  }
  return pieces;
}

void drop_bytes(std::deque<SystemCall>& pieces, uint64_t count) {
  while (!pieces.empty() && count > 0) {
    auto& arguments = pieces.front().arguments;
    const size_t length = length_argument(pieces.front());
    const uint64_t part = std::min(count, arguments[length]);
    arguments[length - 1] += part;
    arguments[length] -= part;
    count -= part;
    if (arguments[length] == 0) pieces.pop_front();
  }
}

}  // namespace

std::unique_ptr<InterruptedCall> InterruptedCall::mend(pid_t thread, const Machine& machine, Memory& memory) {
  const SystemCall call = machine.system_call().value_or(SystemCall{});
  // These end with EINTR on purpose, or have done their work all the same.
  const bool may_repeat = call.number != SYS_rt_sigreturn && call.number != SYS_close;
  if (call.result == -EINTR && may_repeat) machine.set_result(thread, restart_unless_handled);
  if (call.result <= 0) return nullptr;
  memory.attach(thread);
  std::deque<SystemCall> rest = whole_transfer(thread, call, memory);
  drop_bytes(rest, static_cast<uint64_t>(call.result));
  if (rest.empty()) return nullptr;
  return std::unique_ptr<InterruptedCall>(new InterruptedCall(thread, std::move(rest), call.result));
}

InterruptedCall::InterruptedCall(pid_t thread, std::deque<SystemCall> rest, long done)
    : thread_(thread), rest_(std::move(rest)), done_(done) {
  original_->load(thread);
  issue_next();
}

void InterruptedCall::issue_next() {
  original_->issue(thread_, rest_.front());
  ptrace(PTRACE_SYSCALL, thread_, nullptr, nullptr);
}

bool InterruptedCall::resume(int wait_status) {
  // Any other stop is for a real signal, which would have cut the transfer short too.
  if (WSTOPSIG(wait_status) == (SIGTRAP | 0x80)) {
    inside_call_ = !inside_call_;
    if (inside_call_) {
      ptrace(PTRACE_SYSCALL, thread_, nullptr, nullptr);
      return false;
    }
    const auto now = Machine::create();
    const long result = now->load(thread_) ? now->system_call().value_or(SystemCall{}).result : 0;
    const bool whole = static_cast<uint64_t>(result) == rest_.front().arguments[length_argument(rest_.front())];
    done_ += std::max(result, 0L);
    rest_.pop_front();
    if (whole && !rest_.empty()) {
      issue_next();
      return false;
    }
  }
  original_->set_result(thread_, done_);
  return true;
}

}  // namespace pgo::sampler
