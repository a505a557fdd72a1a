#include "driver/sampler/transfer.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include <algorithm>
#include <bit>
#include <climits>

#include "driver/util/machine.hpp"

namespace pgo::sampler {
namespace {

// The kernel moves no more than this in one call.
constexpr uint64_t largest_transfer = 0x7FFFF000;

bool is_one_of(long number, std::initializer_list<long> numbers) {
  return std::ranges::find(numbers, number) != numbers.end();
}
bool takes_message(long number) { return is_one_of(number, {SYS_sendmsg, SYS_recvmsg}); }
bool takes_vector(long number) {
  return is_one_of(number, {SYS_readv, SYS_preadv, SYS_preadv2, SYS_writev, SYS_pwritev2});
}

class OpenFile {
 public:
  OpenFile(pid_t thread, uint64_t descriptor) : thread_(thread), descriptor_(static_cast<int>(descriptor)) {}

  mode_t type() const {
    struct stat status{};
    return stat(path("fd").c_str(), &status) == 0 ? status.st_mode & S_IFMT : 0;
  }
  bool blocks() const {
    const std::string info = read_proc_file(path("fdinfo"));
    return (parse_integer<int>(trim(between(info, "flags:", "\n")), 8).value_or(O_NONBLOCK) & O_NONBLOCK) == 0;
  }
  bool is_endless() const {
    std::error_code closed;
    const fs::path file = fs::read_symlink(path("fd"), closed);
    return file == "/dev/zero" || file == "/dev/full" || file == "/dev/urandom" || file == "/dev/random";
  }
  bool is_stream_socket() const {
    std::array<char, 32> name{};
    getxattr(path("fd").c_str(), "system.sockprotoname", name.data(), name.size() - 1);
    return contains(name.data(), "TCP") || contains(name.data(), "STREAM");
  }

 private:
  std::string path(std::string_view kind) const { return fmt::format("/proc/{}/{}/{}", thread_, kind, descriptor_); }

  pid_t thread_;
  int descriptor_;
};

bool moves_everything(pid_t thread, const SystemCall& call) {
  const OpenFile file(thread, call.arguments[0]);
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
      return file.is_endless();
    case SYS_write:
    case SYS_writev:
    case SYS_pwritev2:
      // A signal does not shorten a write to a file, but a limit does, and a second write would raise SIGXFSZ.
      return file.type() != S_IFREG && file.blocks();
    case SYS_sendfile:
      return file.type() != S_IFIFO && file.blocks();
    case SYS_sendto:
    case SYS_sendmsg:
      return (flags & MSG_DONTWAIT) == 0 && file.blocks();
    case SYS_recvfrom:
    case SYS_recvmsg:
      return (flags & (MSG_WAITALL | MSG_PEEK | MSG_DONTWAIT)) == MSG_WAITALL && file.is_stream_socket() &&
             file.blocks();
    default:
      return false;
  }
}

}  // namespace

std::optional<Transfer> Transfer::of(pid_t thread, const SystemCall& call, Memory& memory) {
  if (!moves_everything(thread, call)) return std::nullopt;
  Transfer transfer;
  transfer.call_ = call;
  msghdr message{};
  if (takes_vector(call.number)) {
    message.msg_iov = std::bit_cast<iovec*>(call.arguments[1]);
    message.msg_iovlen = call.arguments[2];
  } else if (takes_message(call.number) && !memory.read(call.arguments[1], &message, sizeof message)) {
    return std::nullopt;
  }
  // The kernel has overwritten the size of the room for control messages, so further ones would be lost.
  if (call.number == SYS_recvmsg && message.msg_control != nullptr) return std::nullopt;
  transfer.buffers_.resize(std::min<size_t>(message.msg_iovlen, IOV_MAX));
  if (!memory.read(std::bit_cast<uint64_t>(message.msg_iov), transfer.buffers_.data(),
                   transfer.buffers_.size() * sizeof(iovec))) {
    return std::nullopt;
  }
  return transfer;
}

std::optional<Transfer::Piece> Transfer::piece_from(uint64_t done, uint64_t scratch_address) const {
  if (done >= largest_transfer) return std::nullopt;
  const uint64_t room = largest_transfer - done;
  Piece piece{call_, 0, std::nullopt};
  auto& arguments = piece.call.arguments;
  if (!takes_vector(call_.number) && !takes_message(call_.number)) {
    // These two take offsets, which the kernel has advanced already.
    const bool has_buffer = !is_one_of(call_.number, {SYS_sendfile, SYS_copy_file_range});
    size_t length = call_.number == SYS_getrandom ? 1 : 2;
    if (!has_buffer) length = call_.number == SYS_sendfile ? 3 : 4;
    if (done >= arguments[length]) return std::nullopt;
    if (has_buffer) arguments[length - 1] += done;
    piece.length = arguments[length] = std::min(arguments[length] - done, room);
    return piece;
  }
  auto buffer = buffers_.begin();
  for (; buffer != buffers_.end() && done >= buffer->iov_len; ++buffer) done -= buffer->iov_len;
  if (buffer == buffers_.end()) return std::nullopt;
  piece.length = std::min(buffer->iov_len - done, room);
  Scratch scratch{{}, {static_cast<char*>(buffer->iov_base) + done, piece.length}};
  const uint64_t vector = scratch_address + offsetof(Scratch, buffer);
  scratch.message.msg_iov = std::bit_cast<iovec*>(vector);
  scratch.message.msg_iovlen = 1;
  piece.scratch = scratch;
  arguments[1] = takes_message(call_.number) ? scratch_address : vector;
  if (takes_vector(call_.number)) arguments[2] = 1;
  return piece;
}

}  // namespace pgo::sampler
