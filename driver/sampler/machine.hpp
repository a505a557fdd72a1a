// All that the sampler must know about a processor. The files named x86_* are its one implementation.
#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include "driver/formats/recording.hpp"
#include "driver/sampler/memory.hpp"

namespace pgo::sampler {

struct SystemCall {
  long number = 0;
  std::array<uint64_t, 6> arguments{};
  long result = 0;
};

// The registers of a stopped thread.
class Machine {
 public:
  explicit Machine(pid_t thread) : thread_(thread) {}

  pid_t thread() const { return thread_; }
  // False if the thread has gone, or runs code of another kind.
  bool load();
  uint64_t program_counter() const;
  // Equal only if the thread has not moved.
  size_t digest() const;

  // Works out the next `wanted` taken branches without running the thread or changing it. They come oldest first,
  // and end early at a system call or at a branch that depends on something unknown.
  std::vector<Branch> forecast(Memory& memory, size_t wanted) const;
  // Where the next instruction leads unless it branches; nothing if it must not be stepped.
  struct NextInstruction {
    uint64_t following = 0;
    bool can_branch = false;
    bool always_branches = false;
  };
  std::optional<NextInstruction> next_instruction(Memory& memory) const;

  // The call that the thread is just leaving, if it is.
  std::optional<SystemCall> system_call() const;
  // The address of `size` bytes of stack that the thread keeps nothing in.
  uint64_t spare_stack(size_t size) const;
  // These two start from the registers as loaded, and write them to the thread.
  void set_result(long result) const;
  void issue(const SystemCall& call) const;

 private:
  pid_t thread_;
  user_regs_struct registers_{};
};

}  // namespace pgo::sampler
