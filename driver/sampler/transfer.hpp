// A system call that moves all its bytes unless a signal comes, and how to ask for the rest of them.
#pragma once

#include <sys/socket.h>

#include "driver/sampler/machine.hpp"

namespace pgo::sampler {

class Transfer {
 public:
  // What a vectored call points to. It must be put into the thread's memory.
  struct Scratch {
    msghdr message;
    iovec buffer;
  };
  struct Piece {
    SystemCall call;
    uint64_t length = 0;
    std::optional<Scratch> scratch;
  };

  // Nothing for a call that may end early anyway.
  static std::optional<Transfer> of(pid_t thread, const SystemCall& call, Memory& memory);
  // The same system call, for bytes from `done` on. Nothing if there are none.
  std::optional<Piece> piece_from(uint64_t done, uint64_t scratch_address) const;

 private:
  SystemCall call_;
  std::vector<iovec> buffers_;  // of a vectored call
};

}  // namespace pgo::sampler
