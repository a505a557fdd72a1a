#include "driver/sampler/interrupted_call.hpp"

#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include <algorithm>
#include <bit>
#include <climits>

#include "driver/sampler/threads.hpp"
#include "driver/util/machine.hpp"

namespace pgo::sampler {
namespace {

// The kernel's ERESTARTNOHAND: start again, unless a signal handler runs first.
constexpr long restart_unless_handled = -514;
// The kernel's ERESTART_RESTARTBLOCK: go on by way of the system call restart_syscall.
constexpr long restart_by_other_call = -516;
// The kernel moves no more than this in one call.
constexpr uint64_t largest_transfer = 0x7FFFF000;

bool must_repeat(pid_t thread, const SystemCall& call) {
  if (call.result == restart_by_other_call) return SignalState::of(thread).has_seccomp;
  // rt_sigreturn may return EINTR on purpose, and close has done its work even then, so neither is repeated.
  return call.result == -EINTR && call.number != SYS_rt_sigreturn && call.number != SYS_close;
}

bool is_one_of(long number, std::initializer_list<long> numbers) {
  return std::ranges::find(numbers, number) != numbers.end();
}
bool takes_message(long number) { return is_one_of(number, {SYS_sendmsg, SYS_recvmsg}); }
bool takes_vector(long number) {
  return is_one_of(number, {SYS_readv, SYS_preadv, SYS_preadv2, SYS_writev, SYS_pwritev2});
}

bool blocks(pid_t thread, int descriptor) {
  const std::string info = read_proc_file(fmt::format("/proc/{}/fdinfo/{}", thread, descriptor));
  return (parse_integer<int>(trim(between(info, "flags:", "\n")), 8).value_or(O_NONBLOCK) & O_NONBLOCK) == 0;
}

bool is_endless(const fs::path& file) {
  return file == "/dev/zero" || file == "/dev/full" || file == "/dev/urandom" || file == "/dev/random";
}

bool is_stream_socket(const fs::path& file) {
  std::array<char, 32> name{};
  getxattr(file.c_str(), "system.sockprotoname", name.data(), name.size() - 1);
  return contains(name.data(), "TCP") || contains(name.data(), "STREAM");
}

// Whether the call moves all its bytes unless a signal comes.
bool moves_everything(pid_t thread, const SystemCall& call) {
  const auto descriptor = static_cast<int>(call.arguments[0]);
  const fs::path file = fmt::format("/proc/{}/fd/{}", thread, descriptor);
  std::error_code closed;
  const uint64_t flags = call.arguments[takes_message(call.number) ? 2 : 3];
  switch (call.number) {
    case SYS_getrandom:
    case SYS_copy_file_range:
      return true;
    case SYS_read:
    case SYS_pread64:
    case SYS_readv:
    case SYS_preadv:
    case SYS_preadv2:
      return is_endless(fs::read_symlink(file, closed));
    case SYS_write:
    case SYS_writev:
    case SYS_pwritev2:
      // A signal does not shorten a write to a file, but a limit does, and a second write would raise SIGXFSZ.
      return !is_file(file) && blocks(thread, descriptor);
    case SYS_sendfile:
      return !fs::is_fifo(file, closed) && blocks(thread, descriptor);
    case SYS_sendto:
    case SYS_sendmsg:
      return (flags & MSG_DONTWAIT) == 0 && blocks(thread, descriptor);
    case SYS_recvfrom:
    case SYS_recvmsg:
      return (flags & (MSG_WAITALL | MSG_PEEK | MSG_DONTWAIT)) == MSG_WAITALL && is_stream_socket(file) &&
             blocks(thread, descriptor);
    default:
      return false;
  }
}

}  // namespace

std::optional<InterruptedCall> InterruptedCall::restart(const Machine& machine) {
  const SystemCall call = machine.system_call().value_or(SystemCall{});
  if (must_repeat(machine.thread(), call)) machine.set_result(restart_unless_handled);
  if (call.result <= 0 || !moves_everything(machine.thread(), call)) return std::nullopt;
  InterruptedCall rest(machine, call);
  if (!rest.read_buffers() || !rest.issue_next()) return std::nullopt;
  return rest;
}

bool InterruptedCall::read_buffers() {
  Memory memory;
  memory.attach(original_.thread());
  msghdr message{};
  if (takes_vector(call_.number)) {
    message.msg_iov = std::bit_cast<iovec*>(call_.arguments[1]);
    message.msg_iovlen = call_.arguments[2];
  } else if (takes_message(call_.number) && !memory.read(call_.arguments[1], &message, sizeof message)) {
    return false;
  }
  // The kernel has overwritten the size of the room for control messages, so further ones would be lost.
  if (call_.number == SYS_recvmsg && message.msg_control != nullptr) return false;
  buffers_.resize(std::min<size_t>(message.msg_iovlen, IOV_MAX));
  return memory.read(std::bit_cast<uint64_t>(message.msg_iov), buffers_.data(), buffers_.size() * sizeof(iovec));
}

uint64_t InterruptedCall::advance_plain(SystemCall& call) const {
  // These two take offsets, which the kernel has advanced already.
  const bool has_buffer = !is_one_of(call.number, {SYS_sendfile, SYS_copy_file_range});
  size_t length = call.number == SYS_getrandom ? 1 : 2;
  if (!has_buffer) length = call.number == SYS_sendfile ? 3 : 4;
  if (done_ >= call.arguments[length]) return 0;
  if (has_buffer) call.arguments[length - 1] += done_;
  call.arguments[length] = std::min(call.arguments[length], largest_transfer) - done_;
  return call.arguments[length];
}

uint64_t InterruptedCall::advance_vectored(SystemCall& call) const {
  uint64_t offset = done_;
  auto buffer = buffers_.begin();
  for (; buffer != buffers_.end() && offset >= buffer->iov_len; ++buffer) offset -= buffer->iov_len;
  if (buffer == buffers_.end()) return 0;
  const uint64_t length = std::min(buffer->iov_len - offset, largest_transfer - done_);

  // What the call points to must be put into the thread's memory.
  struct Scratch {
    msghdr message;
    iovec buffer;
  };
  const uint64_t address = original_.spare_stack(sizeof(Scratch));
  const uint64_t vector = address + offsetof(Scratch, buffer);
  Scratch scratch{{}, {static_cast<char*>(buffer->iov_base) + offset, length}};
  scratch.message.msg_iov = std::bit_cast<iovec*>(vector);
  scratch.message.msg_iovlen = 1;
  const iovec here{&scratch, sizeof scratch};
  const iovec there{std::bit_cast<void*>(address), sizeof scratch};
  if (process_vm_writev(original_.thread(), &here, 1, &there, 1, 0) != sizeof scratch) return 0;
  call.arguments[1] = takes_message(call.number) ? address : vector;
  if (takes_vector(call.number)) call.arguments[2] = 1;
  return length;
}

bool InterruptedCall::issue_next() {
  if (done_ >= largest_transfer) return false;
  SystemCall next = call_;
  asked_for_ = takes_vector(next.number) || takes_message(next.number) ? advance_vectored(next) : advance_plain(next);
  if (asked_for_ == 0) return false;
  original_.issue(next);
  ptrace(PTRACE_SYSCALL, original_.thread(), nullptr, nullptr);
  return true;
}

bool InterruptedCall::continue_after_call() {
  Machine now(original_.thread());
  const long result = now.load() ? now.system_call().value_or(SystemCall{}).result : 0;
  done_ += static_cast<uint64_t>(std::max(result, 0L));
  if (static_cast<uint64_t>(result) == asked_for_) return issue_next();
  const SignalState signals = SignalState::of(now.thread());
  const bool woke_in_vain = signals.deliverable() != 0 && (signals.deliverable() & ~signals.ignored) == 0;
  // An ignored SIGPIPE comes with an error, which would only come again.
  return woke_in_vain && result != 0 && result != -EPIPE && result != -EFBIG && issue_next();
}

bool InterruptedCall::resume(int wait_status) {
  const pid_t thread = original_.thread();
  const int signal = WSTOPSIG(wait_status);
  if (signal == (SIGTRAP | 0x80) && std::exchange(inside_call_, !inside_call_)) {
    if (continue_after_call()) return false;
  } else if (inside_call_ || (wait_status >> 16 == 0 && (SignalState::of(thread).ignored & signal_bit(signal)) != 0)) {
    ptrace(PTRACE_SYSCALL, thread, nullptr, nullptr);
    return false;
  }
  // Any other stop is for a real signal, which would have cut the transfer short too.
  original_.set_result(static_cast<long>(done_));
  return true;
}

}  // namespace pgo::sampler
